"""Fly mine.onnx for an hour, in a sea that uses none of marl's simulator, and draw flight.png."""

import matplotlib.pyplot as plt
import numpy as np

import marl

pilot = marl.Pilot("mine.onnx")
random = np.random.default_rng(1)
boat, heading = np.zeros(2), 0.0
target, depth = np.array([-350.0, 300.0]), 80.0

log = []
for time in range(0, 3600, 30):
    slant_range = np.hypot(np.linalg.norm(target - boat), depth) + random.normal(0, 0.5)
    heard = random.random() > 0.3
    command = pilot.step(time, boat, heading, depth, slant_range if heard else None)
    log.append((boat, target))
    error = np.nan if command.estimate is None else np.linalg.norm(command.estimate - target)

    heading = command.heading
    boat = boat + 30 * 0.8 * np.array([np.cos(heading), np.sin(heading)])
    target = target + 30 * np.array([0.2, 0.1])

print(f"After an hour the Pilot is {command.status}, with an error of {error:.1f} m.")
for name, path in zip(["Boat", "Target"], np.swapaxes(log, 0, 1), strict=True):
    plt.plot(*path.T, label=name, marker="o", markevery=[0])
plt.gca().set(aspect="equal", xlabel="East (m)", ylabel="North (m)")
plt.legend()
plt.savefig("flight.png")
