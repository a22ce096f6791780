import pytest

import fdframe
from fdframe_plugins.plants import Boiler


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_each_fault_of_the_demo_is_found_with_the_right_tags(seed):
    (case,) = Boiler().cases(seed)
    events = fdframe.fit("default", case.training).monitor(case.test).events
    for fault in case.faults:
        middle = case.test.index[(fault.start + fault.stop) // 2]
        kind = "sensor" if "freezes" in fault.name else "process"
        (event,) = [event for event in events if event.kind == kind and event.start <= middle <= event.end]
        assert {tag.name for tag in event.diagnosis.tags} == set(fault.tags), fault.name


def test_the_plant_is_seeded():
    assert Boiler().cases(3)[0].test.equals(Boiler().cases(3)[0].test)
    assert not Boiler().cases(3)[0].test.equals(Boiler().cases(4)[0].test)
