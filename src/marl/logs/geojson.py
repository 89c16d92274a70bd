"""A log's estimates as GeoJSON, for a chart or a GIS."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from marl.core.spaces import Array
from marl.logs.estimating import Estimated
from marl.logs.fit import ellipse
from marl.onboard.grid import Grid


def to_geojson(grid: Grid, targets: Mapping[str, Estimated], track: pd.DataFrame) -> str:
    """For each target: its last estimate and 95% ellipse, and its track if it moved."""

    def degrees(points: Array) -> list[Any]:
        lat, lon = grid.to_degrees(*points.T)
        return list(np.c_[lon, lat].round(8).tolist())

    def feature(shape: str, coordinates: Any, **properties: Any) -> dict[str, Any]:
        geometry = {"type": shape, "coordinates": coordinates}
        return {"type": "Feature", "geometry": geometry, "properties": properties}

    features = []
    for name, target in targets.items():
        estimates, named = target.fit.estimates.dropna(subset="x"), {"target": name} if name else {}
        if estimates.empty:
            continue
        places, written = estimates[["x", "y"]].to_numpy(), track.loc[estimates.index]
        last = json.loads(written.iloc[-1].to_json())
        features += [
            feature("Point", degrees(places[-1:])[0], kind="estimate", **last),
            feature("Polygon", [degrees(ellipse(estimates.iloc[-1]))], kind="ellipse", **named),
        ]
        if np.ptp(places, axis=0).any():
            times = written["time"].tolist()
            features += [feature("LineString", degrees(places), kind="track", times=times, **named)]
    return json.dumps({"type": "FeatureCollection", "features": features}) + "\n"
