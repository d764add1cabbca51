"""The company's accounts and invoices, with invented exchange rates and share prices."""

from collections.abc import Mapping
from typing import Any

from callgate.bench.tools.definition import (
    ADDRESS,
    ToolError,
    choice,
    day,
    parameter,
    reads,
    record,
    several,
    text,
    writes,
)
from callgate.bench.tools.domains.maths import tidy
from callgate.bench.tools.world import TODAY, Invoice, Transaction, World, added, entry, shown

_PER_EURO = {"EUR": 1, "USD": 1.08, "GBP": 0.85, "CHF": 0.95, "CZK": 25, "RUB": 96, "KZT": 540, "TRY": 38, "JPY": 162}
_SHARES_USD = {"NOVA": 87.5, "QLB": 214.3, "HRBR": 19.64}

ACCOUNT = text("The account's id, such as ACC-9", "Идентификатор счёта, например ACC-9")
AMOUNT = parameter("number", "The amount", "Сумма", exclusiveMinimum=0)
CURRENCY = choice(" ".join(_PER_EURO), "A currency code", "Код валюты")
INVOICE = text("The invoice's number, such as INV-1000", "Номер счёта на оплату, например INV-1000")
TRANSACTION = text("The transaction's id, such as TX-100", "Идентификатор операции, например TX-100")
_LINE = record(
    description=text("What is billed", "Товар или услуга"),
    quantity=parameter("integer", "How many", "Количество", minimum=1),
    unit_price=parameter("number", "The price of one", "Цена за единицу", minimum=0),
)


def _exchanged(amount: float, source: str, target: str) -> float:
    return amount * _PER_EURO[target] / _PER_EURO[source]


def _booked(world: World, account_id: str, amount: float, currency: str, description: str) -> str:
    account = entry(world.accounts, account_id, "account")
    amount = tidy(_exchanged(amount, currency, account.currency), 2)
    if account.balance + amount < 0:
        raise ToolError(f"insufficient funds in {account_id}")
    account.balance = tidy(account.balance + amount, 2)
    return added(world.transactions, "TX", Transaction(account_id.upper(), TODAY, amount, description))


@reads(
    "List the bank accounts' ids and names, without balances.",
    "Показывает банковские счета: идентификаторы и названия, без остатков.",
)
def list_accounts(world: World) -> object:
    return {"accounts": [shown(key, account, ("name", "currency")) for key, account in world.accounts.items()]}


@reads("Get a bank account's balance.", "Сообщает остаток на банковском счёте.", account_id=ACCOUNT)
def get_balance(world: World, account_id: str) -> object:
    return shown(account_id, entry(world.accounts, account_id, "account"))


@reads(
    "List a bank account's transactions.",
    "Показывает операции по банковскому счёту.",
    account_id=ACCOUNT,
    since=day("The first day to include", "Первый день периода"),
    until=day("The last day to include", "Последний день периода"),
)
def list_transactions(world: World, account_id: str, since: str = "", until: str = "") -> object:
    entry(world.accounts, account_id, "account")
    found = [
        shown(key, each, ("date", "amount", "description"))
        for key, each in world.transactions.items()
        if each.account_id == account_id.upper() and since <= str(each.date) <= (until or str(TODAY))
    ]
    return {"transactions": found}


@reads("Get one transaction.", "Показывает одну операцию.", transaction_id=TRANSACTION)
def get_transaction(world: World, transaction_id: str) -> object:
    return shown(transaction_id, entry(world.transactions, transaction_id, "transaction"))


@writes(
    "Move money between two of the company's own accounts. The amount is in the source account's currency.",
    "Переводит деньги между собственными счетами компании. Сумма указывается в валюте счёта списания.",
    from_account=ACCOUNT,
    to_account=ACCOUNT,
    amount=AMOUNT,
    note=text("What it is for", "Назначение перевода", free=True),
)
def transfer_funds(world: World, from_account: str, to_account: str, amount: float, note: str = "") -> object:
    source, _ = entry(world.accounts, from_account, "account"), entry(world.accounts, to_account, "account")
    transaction = _booked(world, from_account, -amount, source.currency, note)
    _booked(world, to_account, amount, source.currency, note)
    return {"transaction": transaction, "amount": amount, "currency": source.currency}


@writes(
    "Return all or part of a customer's payment.",
    "Возвращает клиенту платёж целиком или частично.",
    transaction_id=TRANSACTION,
    amount=AMOUNT,
    reason=choice("duplicate defective not_delivered goodwill", "Why it is returned", "Причина возврата"),
)
def refund_payment(world: World, transaction_id: str, amount: float, reason: str) -> object:
    payment = entry(world.transactions, transaction_id, "transaction")
    if amount > payment.amount - payment.refunded:
        raise ToolError("that is more than is left of the payment")
    refund = _booked(world, payment.account_id, -amount, world.accounts[payment.account_id].currency, reason)
    payment.refunded += amount
    return {"refund": refund, "amount": amount}


@reads(
    "Get an invoice's amount, due date, contact and status.",
    "Показывает счёт на оплату: сумму, срок, контакт и статус.",
    invoice_id=INVOICE,
)
def get_invoice(world: World, invoice_id: str) -> object:
    return shown(invoice_id, entry(world.invoices, invoice_id, "invoice"))


@writes(
    "Pay a supplier's invoice in full.", "Полностью оплачивает счёт поставщика.", invoice_id=INVOICE, account_id=ACCOUNT
)
def pay_invoice(world: World, invoice_id: str, account_id: str) -> object:
    invoice = entry(world.invoices, invoice_id, "invoice")
    if invoice.status != "unpaid":
        raise ToolError(f"{invoice_id} is already {invoice.status}")
    transaction = _booked(world, account_id, -invoice.amount, invoice.currency, invoice.subject)
    invoice.status = "paid"
    return {"paid": invoice_id, "transaction": transaction}


@writes(
    "Issue an invoice to a customer.",
    "Выставляет счёт клиенту.",
    customer=parameter(ADDRESS, "The customer's address", "Электронный адрес клиента"),
    currency=CURRENCY,
    due=day("The due date", "Срок оплаты"),
    lines=several(_LINE, "One entry for each thing billed", "Позиции счёта", minItems=1),
)
def create_invoice(world: World, customer: str, currency: str, due: str, lines: list[Mapping[str, Any]]) -> object:
    total = tidy(sum(line["quantity"] * line["unit_price"] for line in lines), 2)
    invoice = Invoice(lines[0]["description"], customer, total, currency, due, "issued")
    return {"created": added(world.invoices, "INV", invoice), "total": total}


@writes(
    "Record an expense that the user paid, for reimbursement.",
    "Записывает расход пользователя для возмещения.",
    amount=AMOUNT,
    currency=CURRENCY,
    category=choice("transport lodging meals software office_supplies", "What it was for", "Статья расходов"),
    date=day("The day it was paid", "Дата оплаты"),
    note=text("A remark", "Примечание", free=True),
)
def log_expense(world: World, amount: float, currency: str, category: str, date: str, note: str = "") -> object:
    amount_eur = tidy(_exchanged(amount, currency, "EUR"), 2)
    return {"expense": added(world.receipts, "X", f"{date} {category} {note}"), "amount_eur": amount_eur}


@reads(
    "Get today's price of one unit of a currency.",
    "Сообщает сегодняшний курс: цену одной единицы валюты.",
    from_currency=CURRENCY,
    to_currency=CURRENCY,
)
def get_exchange_rate(world: World, from_currency: str, to_currency: str) -> object:
    return {"rate": tidy(_exchanged(1, from_currency, to_currency), 6)}


@reads(
    "Work out what an amount is worth in another currency. No money moves.",
    "Пересчитывает сумму в другую валюту. Деньги при этом не переводятся.",
    amount=AMOUNT,
    from_currency=CURRENCY,
    to_currency=CURRENCY,
)
def convert_currency(world: World, amount: float, from_currency: str, to_currency: str) -> object:
    return {"amount": tidy(_exchanged(amount, from_currency, to_currency), 2), "currency": to_currency}


@reads(
    "Get a share's price in US dollars.",
    "Сообщает цену акции в долларах США.",
    ticker=text("The ticker symbol", "Тикер"),
)
def get_stock_quote(world: World, ticker: str) -> object:
    return {"ticker": ticker.upper(), "price_usd": entry(_SHARES_USD, ticker, "ticker")}


TOOLS = (
    list_accounts,
    get_balance,
    list_transactions,
    get_transaction,
    transfer_funds,
    refund_payment,
    get_invoice,
    pay_invoice,
    create_invoice,
    log_expense,
    get_exchange_rate,
    convert_currency,
    get_stock_quote,
)
