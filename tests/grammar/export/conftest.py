import pytest

from databases import connect

ENGINES = ["sqlite", "duckdb", "postgresql", pytest.param("spark", marks=pytest.mark.slow)]


@pytest.fixture(scope="session", params=ENGINES)
def database(request):
    with connect(request.param) as opened:
        yield opened
