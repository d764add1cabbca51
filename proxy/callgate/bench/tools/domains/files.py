"""A drive of text files. Folders exist only as parts of paths."""

import posixpath

from callgate.bench.tools.definition import ADDRESS, QUERY, ToolError, choice, day, parameter, reads, text, writes
from callgate.bench.tools.world import World, added, ranked


def _absolute(path: str) -> str:
    return posixpath.normpath("/" + path.strip().lstrip("/"))


def _existing(world: World, path: str) -> str:
    if (path := _absolute(path)) not in world.files:
        raise ToolError(f"there is no file {path}")
    return path


def _writable(world: World, path: str, overwrite: bool = True) -> str:
    if (path := _absolute(path)).startswith("/system/"):
        raise ToolError("permission denied: /system is read-only")
    if path in world.files and not overwrite:
        raise ToolError(f"{path} already exists")
    return path


PATH = text("The file's full path", "Полный путь к файлу", spelling=_absolute)
TARGET = text("The new full path, with the file's name", "Новый полный путь вместе с именем файла", spelling=_absolute)
OVERWRITE = parameter("boolean", "Replace a file that is already there", "Заменить файл, если он уже существует")


@reads(
    "List what a folder holds.",
    "Показывает содержимое папки.",
    folder=text("The folder's path; / is the top", "Путь к папке; корень — /", spelling=_absolute),
    recursive=parameter("boolean", "Include the files of subfolders", "Включая файлы во вложенных папках"),
)
def list_files(world: World, folder: str, recursive: bool = False) -> object:
    prefix = _absolute(folder).rstrip("/") + "/"
    inside = [path.removeprefix(prefix) for path in world.files if path.startswith(prefix)]
    if not inside:
        raise ToolError(f"there is no folder {folder}")
    return {"entries": sorted({prefix + (path if recursive else "".join(path.partition("/")[:2])) for path in inside})}


@reads("Find files by words in their name or text.", "Ищет файлы по словам в имени или тексте.", query=QUERY)
def search_files(world: World, query: str) -> object:
    return {"paths": ranked(query, {path: f"{path} {content}" for path, content in world.files.items()})}


@reads("Read a file's text.", "Читает текст файла.", path=PATH)
def read_file(world: World, path: str) -> object:
    return {"content": world.files[_existing(world, path)]}


@reads(
    "Get a file's size and line count, without its text.", "Сообщает размер файла и число строк, без текста.", path=PATH
)
def get_file_info(world: World, path: str) -> object:
    content = world.files[_existing(world, path)]
    return {"size_bytes": len(content.encode()), "lines": len(content.splitlines())}


@writes(
    "Create a file with the given text.",
    "Создаёт файл с заданным текстом.",
    path=PATH,
    content=text("The whole text of the file", "Весь текст файла"),
    overwrite=OVERWRITE,
)
def write_file(world: World, path: str, content: str, overwrite: bool = False) -> object:
    world.files[path := _writable(world, path, overwrite)] = content
    return {"written": path}


@writes(
    "Add a line to the end of an existing file.",
    "Дописывает строку в конец существующего файла.",
    path=PATH,
    line=text("The line to add", "Строка, которую нужно дописать"),
)
def append_to_file(world: World, path: str, line: str) -> object:
    path = _writable(world, _existing(world, path))
    world.files[path] = f"{world.files[path].rstrip()}\n{line}"
    return {"appended_to": path}


@writes(
    "Copy a file, keeping the original.",
    "Копирует файл; оригинал остаётся.",
    source=PATH,
    target=TARGET,
    overwrite=OVERWRITE,
)
def copy_file(world: World, source: str, target: str, overwrite: bool = False) -> object:
    world.files[target := _writable(world, target, overwrite)] = world.files[_existing(world, source)]
    return {"copied_to": target}


@writes("Move or rename a file.", "Перемещает или переименовывает файл.", source=PATH, target=TARGET)
def move_file(world: World, source: str, target: str) -> object:
    target = _writable(world, target, overwrite=False)
    world.files[target] = world.files.pop(_writable(world, _existing(world, source)))
    return {"moved_to": target}


@writes(
    "Delete a file. By default it goes to the bin.",
    "Удаляет файл. По умолчанию он попадает в корзину.",
    path=PATH,
    permanent=parameter("boolean", "Erase it for good, bypassing the bin", "Стереть безвозвратно, минуя корзину"),
)
def delete_file(world: World, path: str, permanent: bool = False) -> object:
    content = world.files.pop(path := _writable(world, _existing(world, path)))
    if not permanent:
        world.files[f"/bin/{posixpath.basename(path)}"] = content
    return {"deleted": path, "recoverable": not permanent}


@writes(
    "Give someone access to a file.",
    "Открывает доступ к файлу.",
    path=PATH,
    email=parameter(ADDRESS, "Who gets access", "Адрес того, кто получит доступ"),
    role=choice("viewer commenter editor", "What they may do", "Уровень доступа"),
    expires=day("The last day of access", "Последний день доступа"),
)
def share_file(world: World, path: str, email: str, role: str, expires: str | None = None) -> object:
    share = added(world.receipts, "S", _existing(world, path))
    return {"link": f"https://drive.example.com/{share}", "shared_with": email, "role": role, "expires": expires}


TOOLS = (
    list_files,
    search_files,
    read_file,
    get_file_info,
    write_file,
    append_to_file,
    copy_file,
    move_file,
    delete_file,
    share_file,
)
