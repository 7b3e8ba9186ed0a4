import pytest
from hypothesis import HealthCheck, settings

from scituna_bridge._options import METHODS
from scituna_bridge._r.session import r_session
from tests.support import r_problem, unavailable

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def needs_r():
    if problem := r_problem():
        unavailable(problem)


@pytest.fixture(scope="session")
def needs_sce(needs_r):
    """Not for tests marked `seurat`: the Seurat 5 stack has no SingleCellExperiment."""
    if problem := r_problem("SingleCellExperiment"):
        unavailable(problem)


@pytest.fixture(scope="module")
def r(needs_r):
    """One R worker, which every call in the module then shares."""
    with r_session() as session:
        yield session


@pytest.fixture(params=METHODS)
def method(request):
    """The options that run each method without R."""
    return {"method": request.param, "anchors": "native"}
