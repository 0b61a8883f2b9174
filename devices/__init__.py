"""Card, simulator and dry device behind one supervised child process. Only the child imports ttnn."""

from ttconform.devices.choice import KINDS, choose
from ttconform.devices.device import Device
from ttconform.devices.errors import DeviceError
from ttconform.devices.screen import Screen
from ttconform.devices.target import Target
