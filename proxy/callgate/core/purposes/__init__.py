"""What a tool is for, guessed from its name, description, annotations and schema. The words are in `words.yaml`."""

from callgate.core.purposes.arguments import Argument, Role, arguments_of, role_of
from callgate.core.purposes.effects import Effect, Purpose, likely_objects, purpose_of

__all__ = ["Argument", "Effect", "Purpose", "Role", "arguments_of", "likely_objects", "purpose_of", "role_of"]
