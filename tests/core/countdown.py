from partita.core.control import Control


class Countdown(Control):
    """Its deadline comes after a number of looks at the clock, so that no test is timed."""

    def __init__(self, looks):
        super().__init__()
        self.looks = looks

    def out_of_time(self, done=0.0):
        self.looks -= 1
        self.limit(0 if self.looks < 0 else None)
        return super().out_of_time(done)
