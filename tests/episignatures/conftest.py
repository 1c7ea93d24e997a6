import pytest

import epiloom
from epiloom import simulate


@pytest.fixture(scope="session")
def cohort():
    """20 controls, and 4 cases of which the last two have a syndrome."""
    return simulate.with_syndromes(simulate.cohort(3000, 24, cases=1 / 6, altered=0))


@pytest.fixture(scope="session")
def screen(cohort):
    def screen(beta=cohort.beta, files=None, sites=cohort.sites, **options):
        design = epiloom.make_design(cohort.sheet, phenotype="group", baseline="control")
        files = files or {"signatures": cohort.tables["signatures"]}
        return epiloom.analyse("episignatures", epiloom.make_block(sites, beta), design, files=files, **options)

    return screen


@pytest.fixture(scope="session")
def trained(screen):
    return screen()
