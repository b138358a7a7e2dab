"""The errors that fpgafc raises on purpose. Each message names a cause and a remedy."""


class FpgafcError(Exception):
    """The base class. The command line prints these without a traceback."""


class InputError(FpgafcError, ValueError):
    """The data or an option cannot be used as given."""


class ModelFileError(FpgafcError):
    """A model file is missing, damaged, or from a later release."""


class ToolError(FpgafcError):
    """An outside program is missing, failed, or ran past its deadline."""


class DeviceError(FpgafcError):
    """The accelerator is the wrong one, or did not answer as it should."""


class VerificationError(FpgafcError):
    """A stage gave other bits than Keras. `result` has the count for each, where there is one."""

    def __init__(self, message: str, result: object = None) -> None:
        super().__init__(message)
        self.result = result
