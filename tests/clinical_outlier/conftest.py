import pytest

from studies.clinical_cohort import simulate


@pytest.fixture(scope="session")
def cohort():
    """80 controls, then patients of four disorders."""
    return simulate(80, {"BWS2": 3, "AS2": 3, "FXS": 2, "BWS1": 2})


@pytest.fixture(scope="session")
def screened(cohort):
    return cohort.screen()
