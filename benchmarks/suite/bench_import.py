"""asv: importing the package, in a new process that has NumPy already."""


class Import:
    def timeraw_after_numpy(self) -> tuple[str, str]:
        return "import ltbulk", "import numpy"
