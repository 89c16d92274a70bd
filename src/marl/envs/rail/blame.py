"""Finding the trains that are stuck, and whether each brought that on itself."""

from collections.abc import Sequence

from marl.envs.rail.track import FORWARD, STOP, Pose, Track

MOST_STOPS = 80


class Blame:
    def __init__(self, track: Track, trains: int) -> None:
        self.track = track
        self.stuck: set[int] = set()
        self.stops = [0] * trains  # in a row
        self.chosen_stops = [0] * trains  # those of them for which there was an alternative
        self.last_choice = [0] * trains  # the latest step with several valid actions, or 0

    def judge(
        self,
        time: int,
        actions: Sequence[int],
        valid: Sequence[Sequence[int]],
        before: Sequence[Pose | None],
        after: Sequence[Pose | None],
    ) -> dict[int, bool]:
        """The trains that this step left stuck, and whether each is to blame."""
        running = {x: pose for x, pose in enumerate(before) if pose and x not in self.stuck}
        for train in running:
            if len(valid[train]) > 1:
                self.last_choice[train] = time
        verdicts = {}
        for train, pose in running.items():
            if actions[train] == STOP:
                self.stops[train] += 1
                self.chosen_stops[train] += list(valid[train]) != [STOP]
                if self.stops[train] == MOST_STOPS:
                    verdicts[train] = self.chosen_stops[train] > 1
            elif after[train] == pose:
                verdicts[train] = self._caused_failure(train, pose, actions[train], after)
            else:
                self.stops[train] = self.chosen_stops[train] = 0
        self.stuck.update(verdicts)
        return verdicts

    def _caused_failure(
        self, train: int, pose: Pose, action: int, after: Sequence[Pose | None]
    ) -> bool:
        exits = self.track.exits[pose]
        ahead = exits.get(action) or exits.get(FORWARD)  # Flatland takes an absent turn as forward
        blockers = [x for x, other in enumerate(after) if ahead and other and other[0] == ahead[0]]
        if not blockers or blockers[0] in self.stuck:
            return True
        return self.last_choice[train] >= max(1, self.last_choice[blockers[0]])
