"""The failures that are not bugs."""


class UserError(Exception):
    """Bad input. The message is a sentence that names the cause and the way out."""


class UnreadableWeight(UserError):
    """Its bytes are damaged, or its data file is."""


class Refusal(Exception):
    """A step was not taken, or not kept, though the input is sound. The message is a sentence."""


class InvalidGraph(Exception):
    """The graph breaks a rule of ONNX, or would after an edit."""


class Undecided(Exception):
    """Something cannot be known before the model runs. The message says what."""


class Disputed(Undecided):
    """The spec, onnx's inference and onnxruntime disagree on it. The message says how."""
