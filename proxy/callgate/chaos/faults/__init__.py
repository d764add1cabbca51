"""Every kind of fault, by name."""

from callgate.chaos.faults import model, planting, provider, tool
from callgate.chaos.faults.interface import Kind

_ALL: tuple[Kind, ...] = (*provider.KINDS, *model.KINDS, *tool.KINDS, *planting.KINDS)
KINDS = {kind.name: kind for kind in _ALL}
