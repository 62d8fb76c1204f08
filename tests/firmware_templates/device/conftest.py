import pytest

from tests.firmware_templates.device.bench import Bench, compile_native
from tests.models import example


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    made = {}

    def library(**options):
        key = str(options)
        if key not in made:
            made[key] = compile_native(tmp_path_factory.mktemp("bench"), example(), "-shared", "-fPIC", **options)
        return made[key]

    return library


@pytest.fixture
def bench(libraries):
    return Bench(libraries(monitor=True))


@pytest.fixture(params=[True, False], ids=["monitor", "plain"])
def either(libraries, request):
    return Bench(libraries(monitor=request.param))
