"""Why a device cannot be used."""


class DeviceError(Exception):
    """The device cannot be used. Never a fault of ttnn."""


class Retired(DeviceError):
    """A board stayed sick. Another one may do."""
