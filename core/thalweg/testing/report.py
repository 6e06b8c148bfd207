"""What the conformance checks found."""

from typing import Any, Literal

import attrs


class ConformanceError(AssertionError):
    """An algorithm failed a check; `report` holds every finding."""

    def __init__(self, message: str, report: "Report") -> None:
        super().__init__(message)
        self.report = report


@attrs.frozen
class Finding:
    """The outcome of one check. `figure` is the ratio that it measured, if it measures one."""

    check: str
    status: Literal["passed", "failed", "skipped"]
    detail: str
    figure: float | None = None


@attrs.frozen
class Report:
    """The findings for one algorithm."""

    algorithm: str
    findings: tuple[Finding, ...]

    @property
    def failures(self) -> list[Finding]:
        """The findings of the checks that failed."""
        return [finding for finding in self.findings if finding.status == "failed"]

    @property
    def passed(self) -> bool:
        """Whether no check failed."""
        return not self.failures

    @property
    def centre_bias(self) -> float | None:
        """Error with the optimum off the centre over error with it at the centre; 1 is fair.

        It is the geometric mean, over three functions of six variables, of the ratio of mean errors
        after 1,000 evaluations. It comes from 2 pairs of runs for each function, and from 20 if
        those leave any doubt. Kudela (arXiv:2301.01984) found the bias in 47 of 90 published
        methods.
        """
        return next((f.figure for f in self.findings if f.check == "centre-bias"), None)

    def to_dict(self) -> dict[str, Any]:
        """Return the report as plain data."""
        return {
            "algorithm": self.algorithm,
            "passed": self.passed,
            "centre_bias": self.centre_bias,
            "checks": [attrs.asdict(finding) for finding in self.findings],
        }
