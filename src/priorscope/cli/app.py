"""The application that commands register with."""

from typing import Annotated

from cyclopts import App, Parameter

import priorscope
from priorscope.cli.data import Data
from priorscope.cli.output import Output

app = App(
    name="priorscope",
    help=priorscope.__doc__,
    version=priorscope.__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
NO_DATA, TEXT = Data(), Output()
# Text that may start with a minus sign.
Signed = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
