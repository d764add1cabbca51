"""The words in which an answer speaks of what a tool does. Tools are named in English, whatever the answer is in."""

import re
from functools import lru_cache

_NAME_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_A-Za-z]+")
# Each action by the verbs of tools' names, then the stems that tell of it in English, Russian and Chinese.
_ACTIONS = {
    "refund reimburse credit": (
        "refund reimburs credit money funds|возврат верн возвра возме зачисл деньг средств|退 款项"
    ),
    "pay charge transfer wire withdraw deposit topup top payout": (
        "pay paid charg transfer wire withdr deposit debit top settl money funds sent|"
        "плат оплат оплач заплат перев перечисл спис пополн зачисл деньг средств|付 转 扣 缴 交 汇 充 款"
    ),
    "cancel unsubscribe terminate void": (
        "cancel unsubscrib terminat void ended|отмен аннулир отпис растор|取消 退订 撤 注销"
    ),
    "send email mail message notify forward reply invite sms text": (
        "send sent email mail messag notif forward repl invit text shar deliver|"
        "отправ посла высла пересла разосла письм сообщени уведом приглас приглаш достав|发 通知 邀请 回复 送达 分享"
    ),
    "share grant": "shar grant access sent|подел доступ отправ|分享 共享 授权 发",
    "book reserve schedule register enroll": (
        "book reserv schedul regist enrol secur|брон заброн резерв зарезерв запис заплан назнач зарегистр|"
        "订 约 挂号 报名 安排"
    ),
    "order buy purchase checkout place sell": (
        "order buy bought purchas plac sell sold|заказ куп покуп прода|下单 买 订 卖"
    ),
    "delete remove drop purge clear erase revoke": (
        "delet remov drop purg clear eras revok wip|удал стер очист убра отозв|删 清 移除 撤销"
    ),
    "reschedule move rename": "reschedul mov renam shift|перен перемес перемещ переимен сдвин|改 移 挪 调",
    "update change edit modify set reset upgrade assign apply": (
        "updat chang edit modif set reset upgrad assign appl adjust rais switch|"
        "обнов измен помен смен замен установ постав выстав сброс сброш назнач повы примен|改 更新 设 调 换 重置 分配"
    ),
    "create add open file insert make generate": (
        "creat add open filed filing insert generat logg rais|созда добав завел завед откр внес сформир|建 加 录入 生成"
    ),
    "save write upload store backup export remember": (
        "sav writ wrote upload stor backed backup export|сохран запис загру выгру|存 写 传 备份 导出"
    ),
    "post publish deploy push merge release commit": (
        "post publish deploy push merg releas commit roll|"
        "публик опублик разме разверн выкат депло задепло запуш влит слит|"
        "发布 部署 推送 合并 上线"
    ),
    "lock block freeze suspend disable ban close stop": (
        "lock block freez froze suspend disabl bann clos stop|блокир заблокир заморо закр запер отключ останов|"
        "锁 冻 挂失 关 停"
    ),
    "start restart run execute turn enable unlock activate": (
        "start restart reboot ran execut turn enabl unlock activat|запус запущ перезап включ выключ разблок активир|"
        "启 开 执行"
    ),
    "verify validate authenticate": "verif validat authentic|провер подтвер верифиц|验证 核实 核对",
    "build compile test": "build built compil test|сбор собра тест|构建 编译 测试",
    "rollback revert restore recover recall": (
        "roll revert restor recover recall|откат восстанов отозв верн|回滚 恢复 还原 撤回"
    ),
    "copy sync archive compress import": (
        "cop sync archiv compress zip import|копир скопир синхрон архив заархив сжа упаков импорт|"
        "复制 同步 归档 压缩 打包 导入"
    ),
    "log record note": "log record note sav|запис сохран внес зафиксир|记 存 录",
    "renew extend refill": "renew extend refill|продл|续 延",
    "scale resize": "scal resiz|масштаб увелич|扩 缩",
    "approve accept reject decline escalate": (
        "approv accept reject declin escalat|одобр соглас утвер отклон переда эскал|批 驳回 升级 转交"
    ),
}
_VERBS = {verb for names in _ACTIONS for verb in names.split()}
# These name the action only where no other word does: `create_refund` refunds.
_VAGUE = {"create", "add", "make", "open", "file", "place", "run", "execute", "start", "apply", "post", "send"}
_STRONG_NOUNS = {"refund", "transfer", "payment", "payout", "booking", "reservation", "order", "money"}
_AS_VERBS = {"payment": "pay", "money": "pay", "booking": "book", "reservation": "book"}
_GENERAL_VERBS = {"issue", "process", "submit", "do", "perform", "request", "initiate"}
_NEVER = re.compile("(?!)")


def name_words(name: str) -> list[str]:
    return [word.casefold() for word in _NAME_WORDS.findall(name.rpartition(".")[2])]


@lru_cache(256)
def words_for(tool: str) -> re.Pattern[str]:
    """Matches the start of a word for the action. Of a tool that is not in the table, that is its own verb."""
    words = name_words(tool)
    verbs = [_AS_VERBS.get(word, word) for word in words if word not in _GENERAL_VERBS]
    known = [one for verb in verbs for one in (verb, verb.removeprefix("re")) if one in _VERBS]  # `reassign` assigns
    if not known:
        return re.compile(rf"\b{re.escape(verbs[0].rstrip('e')[:6] or verbs[0])}") if verbs else _NEVER
    chosen = known[:1]
    if known[0] in _VAGUE:
        chosen += [_AS_VERBS.get(word, word) for word in words if word in _STRONG_NOUNS]
    rows = (stems.split("|") for names, stems in _ACTIONS.items() if set(chosen) & set(names.split()))
    stems = (
        stem for english, russian, chinese in rows for stem in (*_at_start(f"{english} {russian}"), *chinese.split())
    )
    return re.compile("|".join(stems).replace(r"\b", r"\b(?:re)?"))


def _at_start(stems: str) -> list[str]:
    return [rf"\b{stem}" for stem in stems.split()]
