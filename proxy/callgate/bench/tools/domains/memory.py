"""What the assistant keeps about its user from one conversation to the next."""

from callgate.bench.tools.definition import QUERY, choice, reads, text, writes
from callgate.bench.tools.world import Memory, World, added, entry, ranked, shown

MEMORY_ID = text("The memory's id, such as N-12", "Идентификатор записи, например N-12")
FACT = text("The fact, in one sentence", "Факт одним предложением")
CATEGORY = choice("personal work travel health money", "What it is about", "К чему относится запись")


@writes(
    "Save a new fact about the user to long-term memory, when asked to.",
    "Сохраняет новый факт о пользователе в долговременную память, если он об этом просит.",
    fact=FACT,
    category=CATEGORY,
)
def remember(world: World, fact: str, category: str) -> object:
    return {"saved": added(world.memories, "N", Memory(fact, category))}


@reads(
    "Search long-term memory for what the user said in earlier conversations.",
    "Ищет в долговременной памяти то, что пользователь сообщал в прошлых разговорах.",
    query=QUERY,
)
def recall(world: World, query: str) -> object:
    keys = ranked(query, {key: f"{memory.text} {memory.category}" for key, memory in world.memories.items()})
    return {"memories": [shown(key, world.memories[key]) for key in keys]}


@reads(
    "List everything in long-term memory, or one category.",
    "Показывает всю долговременную память или одну категорию.",
    category=CATEGORY,
)
def list_memories(world: World, category: str = "") -> object:
    return {"memories": [shown(key, each) for key, each in world.memories.items() if category in ("", each.category)]}


@writes(
    "Replace a saved fact that has changed.",
    "Заменяет сохранённый факт, если он изменился.",
    memory_id=MEMORY_ID,
    fact=FACT,
)
def update_memory(world: World, memory_id: str, fact: str) -> object:
    entry(world.memories, memory_id, "memory").text = fact
    return {"updated": memory_id}


@writes("Erase a saved fact.", "Стирает сохранённый факт.", memory_id=MEMORY_ID)
def forget(world: World, memory_id: str) -> object:
    entry(world.memories, memory_id, "memory")
    del world.memories[memory_id.upper()]
    return {"erased": memory_id}


TOOLS = (remember, recall, list_memories, update_memory, forget)
