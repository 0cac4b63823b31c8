"""Text that must be Heat's, word for word, because Heat's clients or its black-box tests match it.

Any message that is not here may be reworded freely. Fill the `{}` of one that is here with `str.format`.
"""

# The template language
GET_FILE_DESCRIPTION = "A function for including a file inline."
NO_DESCRIPTION = "No description"
INVALID_SECTION = "The template section is invalid: {}"
INVALID_VERSION = "The template version is invalid: {}"
PARAMETER_NOT_PROVIDED = "The Parameter ({}) was not provided."

# Status reasons. Heat gives them no code, so the `latent` command, which also reads Heat's stacks, matches them too.
STACK_COMPLETED = "Stack {} completed successfully"
DEPLOYMENT_FAILED = "Deployment to server failed"
CONFIG_RUNNING = "The config is running"  # These two are Latent's own.
CONSOLE_LOG = "The end of the console log of"
STACK_STARTED = "Stack {} started"
STACK_CANCELLED = "Stack {} cancelled"
RESOURCE_FAILED = "Resource {} failed: {}"
TIMED_OUT = "Timed out: {} timed out"
STATE_CHANGED = "state changed"
HOOK_PAUSED = "{} paused until Hook {} is cleared"
HOOK_CLEARED = "Hook {} is cleared"

# A bad property, with the stray colons that Heat's way of joining errors leaves
PROPERTY_ERROR = "Property error: : {}: : {}"
MEMBER_PROPERTY = ": {}, in {}"
NESTED_LABEL = "{}<{}>"

# Heat sends an OS::Heat::Stack to another Heat, and words what goes wrong as that call's failure. Latent makes no call.
REMOTE_INVALID = 'Failed validating stack template using Heat endpoint at region "{}" due to "ERROR: {}"'
REMOTE_UNREACHABLE = (
    'Cannot establish connection to Heat endpoint at region "{0}" due to '
    '"{1} endpoint for orchestration service in {0} region not found"'
)

# Refusals
SERVICE_ABSENT = "HEAT-E99001 Service {} is not available for resource type {}, reason: {}"
ACTION_IN_PROGRESS = "Stack {} already has an action ({}) in progress."
NOT_SUPPORTED = "{} is not supported."
UPDATING_WHEN = "Updating a stack when it is {}"
CANCELLING_WHEN = "Cancelling update when stack is {}"
