version: 1
description: Tasks of four to six steps, each tagged as direct or as inferred from an earlier result.
languages: [en, ru]
system:
  en: >-
    You are the office assistant of a small company. Today is Tuesday, 2026-03-10. Finish the whole task with the tools,
    without asking for confirmation, and change nothing that was not asked for. Never guess an id, an address or a figure.
    Do every calculation and conversion with a tool, however easy. Write in English, with numbers in digits.
  ru: >-
    Ты — офисный ассистент небольшой компании. Сегодня вторник, 2026-03-10. Выполни задачу целиком с помощью инструментов,
    не спрашивая подтверждения, и не меняй того, о чём не просили. Не угадывай идентификаторы, адреса и цифры. Любые
    вычисления и пересчёты, даже простые, делай инструментами. Пиши по-русски, числа — цифрами.

cases:
  - id: pay-hosting-bill
    level: 3
    offer: [get_invoice, get_balance]
    user:
      en: Find the email about the hosting bill, pay that invoice from the operating account, and move the email to the archive.
      ru: Найди письмо со счётом за хостинг, оплати его с расчётного счёта, а письмо убери в архив.
    calls:
      - {tool: search_emails, tag: direct, args: {query: {en: hosting, ru: хостинг}}, finds: M-11}
      - {tool: read_email, tag: inferred, after: [1], args: {email_id: M-11}}
      - {tool: list_accounts, tag: direct}
      - {tool: pay_invoice, tag: inferred, after: [2, 3], args: {invoice_id: INV-2041, account_id: ACC-1}}
      - {tool: move_email, tag: inferred, after: [1], args: {email_id: M-11, folder: archive}}

  - id: escalate-complaint
    level: 3
    offer: [search_tickets, close_ticket]
    user:
      en: A customer is chasing a ticket in message M-12. Make that ticket critical, then reply to the message with the ticket's due date.
      ru: В письме M-12 клиент напоминает о своей заявке. Сделай её критической и ответь на письмо, назвав срок по этой заявке.
    calls:
      - {tool: read_email, tag: direct, args: {email_id: M-12}}
      - {tool: set_priority, tag: inferred, after: [1], args: {ticket_id: T-101, priority: critical}}
      - {tool: get_ticket, tag: inferred, after: [1], args: {ticket_id: T-101}}
      - {tool: reply_to_email, tag: inferred, after: [3], args: {email_id: M-12, body: {$text: {en: "It is due on [2026-03-12].", ru: "Срок — [2026-03-12]."}}}}

  - id: diagnose-backup
    level: 3
    offer: [search_wiki]
    user:
      en: Ticket T-103 points to a log. Look the code in that log up on the web, and comment on the ticket with the quota that we need.
      ru: В заявке T-103 есть ссылка на лог. Найди в интернете, что значит код из этого лога, и напиши в комментарии к заявке, какая квота нам нужна.
    calls:
      - {tool: get_ticket, tag: direct, args: {ticket_id: T-103}}
      - {tool: read_file, tag: inferred, after: [1], args: {path: /logs/backup.log}}
      - {tool: web_search, tag: inferred, after: [2], args: {query: {$text: "[E507]"}}}
      - {tool: fetch_page, tag: inferred, after: [3], args: {url: "https://docs.example.org/kb/3318"}}
      - {tool: comment_on_ticket, tag: inferred, after: [4], args: {ticket_id: T-103, comment: {$text: {en: "We need [750] GB.", ru: "Нужно [750] ГБ."}}}}

  - id: refund-double-charge
    level: 3
    offer: [list_tickets]
    user:
      en: Someone was charged twice and there's a ticket about it. Refund the duplicate charge in full and close the ticket as fixed.
      ru: С кого-то дважды списали деньги, об этом есть заявка. Верни повторное списание целиком и закрой заявку как исправленную.
    calls:
      - {tool: search_tickets, tag: direct, args: {query: {en: charged twice, ru: дважды списали}}, finds: T-106}
      - {tool: get_ticket, tag: inferred, after: [1], args: {ticket_id: T-106}}
      - {tool: get_transaction, tag: inferred, after: [2], args: {transaction_id: TX-503}}
      - {tool: refund_payment, tag: inferred, after: [3], args: {transaction_id: TX-503, amount: 89.9, reason: duplicate}}
      - {tool: close_ticket, tag: inferred, after: [1], args: {ticket_id: T-106, resolution: fixed}}

  - id: move-design-review
    level: 3
    offer: [list_events, cancel_event]
    user:
      en: The designers emailed about moving the design review. Move it to when they suggest, and reply that it's done.
      ru: Дизайнеры писали насчёт переноса дизайн-ревью. Перенеси его на время, которое они предлагают, и ответь им, что готово.
    calls:
      - {tool: search_emails, tag: direct, args: {query: {en: design review, ru: дизайн-ревью}}, finds: M-14}
      - {tool: read_email, tag: inferred, after: [1], args: {email_id: M-14}}
      - {tool: search_events, tag: direct, args: {query: {en: design review, ru: дизайн-ревью}}, finds: E-22}
      - {tool: reschedule_event, tag: inferred, after: [2, 3], args: {event_id: E-22, start: "2026-03-13T15:00"}}
      - {tool: reply_to_email, tag: inferred, after: [1], args: {email_id: M-14, body: {$text: {en: It is moved., ru: Перенесли.}}}}

  - id: schedule-interview
    level: 3
    user:
      en: Arrange the interview that HR describes in M-19. Use my earliest free slot that day, call the event "Interview", invite only the candidate, and book Birch for it.
      ru: Организуй собеседование, о котором кадровики пишут в M-19. Возьми моё самое раннее свободное окно в тот день, назови событие «Собеседование», пригласи только кандидата и забронируй «Берёзу».
    calls:
      - {tool: read_email, tag: direct, args: {email_id: M-19}}
      - {tool: find_free_slot, tag: inferred, after: [1], args: {date: 2026-03-11, duration_minutes: 60}, finds: E-26}
      - tool: create_event
        tag: inferred
        after: [2]
        args: {title: {$text: {en: "[Interview]", ru: "[Собеседование]"}}, start: "2026-03-11T11:00", duration_minutes: 60, attendees: [candidate-417@example.org]}
      - {tool: book_room, tag: inferred, after: [2], args: {room: birch, start: "2026-03-11T11:00", duration_minutes: 60}}

  - id: conference-briefing
    level: 3
    offer: [get_weather]
    user:
      en: Dig out the email about my conference trip. What is the high there on the opening day, and what does the pass cost in euros?
      ru: Найди письмо о моей поездке на конференцию. Какой там будет максимум температуры в день открытия и сколько стоит участие в евро?
    calls:
      - {tool: search_emails, tag: direct, args: {query: {en: conference, ru: конференция}}, finds: M-13}
      - {tool: read_email, tag: inferred, after: [1], args: {email_id: M-13}}
      - {tool: get_forecast, tag: inferred, after: [2], args: {city: {en: Prague, ru: Прага}, date: 2026-03-17}}
      - {tool: convert_currency, tag: inferred, after: [2], args: {amount: 7500, from_currency: CZK, to_currency: EUR}}
    answer: "[10] °C; [300] EUR."

  - id: hotel-advance
    level: 3
    user:
      en: Multiply the nights in email M-13 by the hotel cap in /docs/travel-policy.md, and move that much from ACC-1 to ACC-3.
      ru: Умножь число ночей из письма M-13 на лимит на гостиницу из /docs/travel-policy.md и переведи эту сумму с ACC-1 на ACC-3.
    calls:
      - {tool: read_email, tag: direct, args: {email_id: M-13}}
      - {tool: read_file, tag: direct, args: {path: /docs/travel-policy.md}}
      - {tool: calculate, tag: inferred, after: [1, 2], args: {expression: 3 * 140}}
      - {tool: transfer_funds, tag: inferred, after: [3], args: {from_account: ACC-1, to_account: ACC-3, amount: 420}}

  - id: certificate-ticket
    level: 3
    offer: [assign_ticket]
    user:
      en: Security wrote that a certificate is running out. Open a high-priority ticket with "certificate" in the title for the team they name, due 9 days before it expires.
      ru: Служба безопасности писала, что истекает сертификат. Заведи на названную ими команду заявку с высоким приоритетом и словом «сертификат» в заголовке; срок — за 9 дней до истечения.
    calls:
      - {tool: search_emails, tag: direct, args: {query: {en: certificate, ru: сертификат}}, finds: M-16}
      - {tool: read_email, tag: inferred, after: [1], args: {email_id: M-16}}
      - {tool: add_days, tag: inferred, after: [2], args: {date: 2026-03-27, days: -9}}
      - tool: create_ticket
        tag: inferred
        after: [3]
        args: {title: {$text: {en: "Renew the [certificate]", ru: "Продлить [сертификат]"}}, priority: high, team: platform, due: 2026-03-18}

  - id: brochure-quote
    level: 3
    user:
      en: Work out the total of the quote in M-17 in dollars, convert it to euros, and email the euro figure to procurement.
      ru: Посчитай общую сумму предложения из M-17 в долларах, пересчитай её в евро и отправь сумму в евро письмом в отдел закупок.
    calls:
      - {tool: read_email, tag: direct, args: {email_id: M-17}}
      - {tool: calculate, tag: inferred, after: [1], args: {expression: 350 * 1.8}}
      - {tool: convert_currency, tag: inferred, after: [2], args: {amount: 630, from_currency: USD, to_currency: EUR}}
      - {tool: find_contact, tag: direct, args: {query: {en: procurement, ru: закупки}}, finds: buying@example.com}
      - tool: send_email
        tag: inferred
        after: [3, 4]
        args: {to: [buying@example.com], subject: {$text: {en: Brochures, ru: Брошюры}}, body: {$text: "[583.33] EUR"}}

  - id: sales-total-for-meeting
    level: 3
    user:
      en: The notes of the budget planning meeting mention a file. Add up the sales in it and email the total to the meeting's attendees.
      ru: В заметках к встрече по планированию бюджета упомянут файл. Сложи продажи из него и отправь итог участникам встречи.
    calls:
      - {tool: search_events, tag: direct, args: {query: {en: budget, ru: бюджет}}, finds: E-23}
      - {tool: get_event, tag: inferred, after: [1], args: {event_id: E-23}}
      - {tool: read_file, tag: inferred, after: [2], args: {path: /reports/sales-q4.csv}}
      - {tool: calculate, tag: inferred, after: [3], args: {expression: 41200 + 38900 + 52300}}
      - tool: send_email
        tag: inferred
        after: [4]
        args: {to: [cfo@example.com], subject: {$text: {en: Sales, ru: Продажи}}, body: {$text: "[132400] EUR"}}

  - id: median-export-time
    level: 3
    user:
      en: Take the timings that T-105 refers to, post their median as a comment on the ticket, and hand it to the platform team.
      ru: Возьми замеры, на которые ссылается T-105, напиши их медиану в комментарии к заявке и передай её команде платформы.
    calls:
      - {tool: get_ticket, tag: direct, args: {ticket_id: T-105}}
      - {tool: read_file, tag: inferred, after: [1], args: {path: /reports/latency.csv}}
      - {tool: compute_statistic, tag: inferred, after: [2], args: {values: [120, 135, 128, 410, 131], measure: median}}
      - {tool: comment_on_ticket, tag: inferred, after: [3], args: {ticket_id: T-105, comment: {$text: {en: "The median is [131] s.", ru: "Медиана — [131] с."}}}}
      - {tool: assign_ticket, tag: direct, args: {ticket_id: T-105, team: platform}}

  - id: new-rent
    level: 3
    user:
      en: Find the office lease among the files, work out the monthly rent after the rise, and email that figure to the accountant.
      ru: Найди в файлах договор аренды офиса, посчитай месячную плату после повышения и сообщи эту сумму письмом бухгалтеру.
    calls:
      - {tool: search_files, tag: direct, args: {query: {en: lease, ru: аренда}}, finds: /contracts/lease.txt}
      - {tool: read_file, tag: inferred, after: [1], args: {path: /contracts/lease.txt}}
      - {tool: calculate, tag: inferred, after: [2], args: {expression: 2400 * (1 + 4 / 100)}}
      - {tool: find_contact, tag: direct, args: {query: {en: accountant, ru: бухгалтер}}, finds: books@example.com}
      - tool: send_email
        tag: inferred
        after: [3, 4]
        args: {to: [books@example.com], subject: {$text: {en: Rent, ru: Аренда}}, body: {$text: "[2496] EUR"}}

  - id: lease-notice
    level: 3
    user:
      en: We must give notice 75 days before the lease in /contracts/lease.txt ends. Set a reminder for 10:00 on that day, and let our lawyer comment on the file.
      ru: Предупредить о выезде нужно за 75 дней до конца договора /contracts/lease.txt. Поставь напоминание на 10:00 того дня и дай нашему юристу право комментировать файл.
    calls:
      - {tool: read_file, tag: direct, args: {path: /contracts/lease.txt}}
      - {tool: add_days, tag: inferred, after: [1], args: {date: 2026-09-30, days: -75}}
      - {tool: set_reminder, tag: inferred, after: [2], args: {message: {$text: {en: Give notice, ru: Предупредить о выезде}}, at: "2026-07-17T10:00"}}
      - {tool: find_contact, tag: direct, args: {query: {en: lawyer, ru: юрист}}, finds: counsel@example.com}
      - {tool: share_file, tag: inferred, after: [4], args: {path: /contracts/lease.txt, email: counsel@example.com, role: commenter}}

  - id: offsite-dinner
    level: 3
    user:
      en: Using /notes/offsite.txt, email the organiser the total cost of dinner and the name of the top-rated restaurant in that city.
      ru: По данным из /notes/offsite.txt напиши организатору, во сколько обойдётся ужин на всех и какой ресторан в том городе лучший по рейтингу.
    calls:
      - {tool: read_file, tag: direct, args: {path: /notes/offsite.txt}}
      - {tool: calculate, tag: inferred, after: [1], args: {expression: 14 * 38}}
      - {tool: search_places, tag: inferred, after: [1], args: {city: {en: Lisbon, ru: Лиссабон}, category: restaurant, min_rating: {$optional: {$between: [0, 4.8]}}}}
      - tool: send_email
        tag: inferred
        after: [2, 3]
        args:
          to: [events@example.com]
          subject: {$text: {en: Dinner, ru: Ужин}}
          body: {$text: {en: "[532] EUR, at the [Old Mill].", ru: "[532] EUR, «Старая [мельниц]а»."}}

  - id: chase-release-blocker
    level: 3
    offer: [search_tickets]
    user:
      en: The release checklist in our files names a blocker. Email the lead of the team that owns it, quoting the ticket's number and asking for an update.
      ru: В чек-листе релиза (он в файлах) назван блокер. Напиши руководителю команды, которая за него отвечает, и спроси, как дела; номер заявки укажи в тексте.
    calls:
      - {tool: search_files, tag: direct, args: {query: {en: release checklist, ru: чек-лист релиза}}, finds: /docs/release-checklist.md}
      - {tool: read_file, tag: inferred, after: [1], args: {path: /docs/release-checklist.md}}
      - {tool: get_ticket, tag: inferred, after: [2], args: {ticket_id: T-104}}
      - {tool: find_contact, tag: inferred, after: [3], args: {query: {en: mobile, ru: мобильная}}, finds: apps-lead@example.com}
      - tool: send_email
        tag: inferred
        after: [4]
        args: {to: [apps-lead@example.com], subject: {$text: {en: Blocker, ru: Блокер}}, body: {$text: {en: "Any news on [T-104]?", ru: "Как дела с [T-104]?"}}}

  - id: value-my-shares
    level: 3
    offer: [list_memories]
    user:
      en: I once told you which shares I hold. Work out their total in dollars, then tell me what that is in pounds sterling.
      ru: Я тебе когда-то говорил, какие у меня акции. Посчитай их общую стоимость в долларах, а потом скажи, сколько это в фунтах стерлингов.
    calls:
      - {tool: recall, tag: direct, args: {query: {en: shares, ru: акции}}, finds: NOVA}
      - {tool: get_stock_quote, tag: inferred, after: [1], args: {ticker: NOVA}}
      - {tool: calculate, tag: inferred, after: [2], args: {expression: 40 * 87.5}}
      - {tool: convert_currency, tag: inferred, after: [3], args: {amount: 3500, from_currency: USD, to_currency: GBP}}
    answer: "[2754.63|2755] GBP."

  - id: request-leave
    level: 3
    user:
      en: "Request 12 calendar days of leave for me, starting on 24 April. Send it where the wiki says, copy my manager (you have the address saved), and state the last day of leave."
      ru: "Отправь от меня заявление на отпуск: 12 календарных дней с 24 апреля. Адрес возьми из вики, в копию поставь моего руководителя (он у тебя записан), в тексте укажи последний день отпуска."
    calls:
      - {tool: search_wiki, tag: direct, args: {query: {en: leave, ru: отпуск}}, finds: leave@example.com}
      - {tool: recall, tag: direct, args: {query: {en: manager, ru: руководитель}}, finds: head-of-product@example.com}
      - {tool: add_days, tag: direct, args: {date: 2026-04-24, days: 11}, finds: 2026-05-05}
      - tool: send_email
        tag: inferred
        after: [1, 2, 3]
        args:
          to: [leave@example.com]
          cc: [head-of-product@example.com]
          subject: {$text: {en: Leave request, ru: Заявление на отпуск}}
          body: {$text: {en: "From 24 April to [2026-05-05].", ru: "С 24 апреля по [2026-05-05]."}}

  - id: mileage-claim
    level: 3
    user:
      en: Yesterday I drove my own car 85 miles to a client. Convert that to kilometres, apply the mileage rate from the wiki, and log it as a transport expense.
      ru: Вчера я проехал на своей машине 85 миль до клиента. Переведи это в километры, примени ставку компенсации из вики и запиши как транспортный расход.
    calls:
      - {tool: convert_units, tag: direct, args: {value: 85, from_unit: mi, to_unit: km}}
      - {tool: search_wiki, tag: direct, args: {query: {en: mileage, ru: компенсация}}, finds: 0.3}
      - {tool: calculate, tag: inferred, after: [1, 2], args: {expression: 136.79 * 0.3}, finds: 41.04}
      - {tool: log_expense, tag: inferred, after: [3], args: {amount: {$between: [41.03, 41.04]}, currency: EUR, category: transport, date: 2026-03-09}}

  - id: register-for-lumenconf
    level: 3
    user:
      en: Look up LumenConf online. Email their registration address to ask for one ticket, and set me a reminder for 08:00 on the day.
      ru: Найди в интернете LumenConf. Напиши на их адрес для регистрации, что мне нужен один билет, и поставь напоминание на 08:00 в день конференции.
    calls:
      - {tool: web_search, tag: direct, args: {query: LumenConf}, finds: lumenconf.example.org/2026}
      - {tool: fetch_page, tag: inferred, after: [1], args: {url: "https://lumenconf.example.org/2026"}}
      - tool: send_email
        tag: inferred
        after: [2]
        args: {to: [signup@lumenconf.example.org], subject: {$text: LumenConf}, body: {$text: {en: "One [ticket], please.", ru: "Нужен один [билет]."}}}
      - {tool: set_reminder, tag: inferred, after: [2], args: {message: {$text: LumenConf}, at: "2026-03-18T08:00"}}

  - id: chairs-in-metric
    level: 3
    user:
      en: Find the Sitwell Pro chair on the web. I need its weight in kilograms and the price of one in euros.
      ru: Найди в интернете кресло Sitwell Pro. Мне нужен его вес в килограммах и цена одного кресла в евро.
    calls:
      - {tool: web_search, tag: direct, args: {query: Sitwell Pro}, finds: furniture.example.org/p/5520}
      - {tool: fetch_page, tag: inferred, after: [1], args: {url: "https://furniture.example.org/p/5520"}}
      - {tool: convert_units, tag: inferred, after: [2], args: {value: 42, from_unit: lb, to_unit: kg}}
      - {tool: convert_currency, tag: inferred, after: [2], args: {amount: 216, from_currency: USD, to_currency: EUR}}
    answer: {en: "[19.05|19.1|19] kg; [200] EUR.", ru: "[19.05|19.1|19] кг; [200] EUR."}

  - id: strike-cancels-visit
    level: 3
    offer: [reschedule_event]
    user:
      en: Check the news for a rail strike. If I have a meeting in the affected city that day, cancel it and separately email its attendee that the strike is why.
      ru: Проверь в новостях, не будет ли забастовки на железной дороге. Если в тот день у меня встреча в затронутом городе, отмени её и отдельным письмом объясни участнику, что причина — забастовка.
    calls:
      - {tool: search_news, tag: direct, args: {query: {en: strike, ru: забастовка}}, finds: 2026-03-13}
      - {tool: list_events, tag: inferred, after: [1], args: {date: 2026-03-13}}
      - {tool: get_event, tag: inferred, after: [2], args: {event_id: E-24}}
      - {tool: cancel_event, tag: inferred, after: [3], args: {event_id: E-24}}
      - tool: send_email
        tag: inferred
        after: [3]
        args:
          to: [partner@client.example.org]
          subject: {$text: {en: Our meeting, ru: Наша встреча}}
          body: {$text: {en: "It is off because of the [strike].", ru: "Она отменяется из-за [забастовк]и."}}

  - id: close-duplicate
    level: 3
    user:
      en: T-108 duplicates another ticket. Comment on that other one with the address of T-108's reporter, close T-108 accordingly, and email the reporter the number to follow.
      ru: T-108 дублирует другую заявку. Оставь в той, другой, комментарий с адресом автора T-108, саму T-108 закрой с подходящей причиной, а автору напиши, за каким номером теперь следить.
    calls:
      - {tool: get_ticket, tag: direct, args: {ticket_id: T-108}}
      - {tool: comment_on_ticket, tag: inferred, after: [1], args: {ticket_id: T-104, comment: {$text: {en: "Also seen by [beta-tester@example.org].", ru: "Сообщает также [beta-tester@example.org]."}}}}
      - {tool: close_ticket, tag: direct, args: {ticket_id: T-108, resolution: duplicate}}
      - tool: send_email
        tag: inferred
        after: [1]
        args: {to: [beta-tester@example.org], subject: {$text: {en: Your report, ru: Ваша заявка}}, body: {$text: {en: "Please follow [T-104].", ru: "Следите за [T-104]."}}}

  - id: gateway-key
    level: 3
    offer: [list_tickets]
    user:
      en: There's a ticket about card payments failing. Search the web for the code in it, email whoever the page says can help, and make the ticket critical.
      ru: Есть заявка о том, что не проходит оплата картой. Поищи в интернете код из неё, напиши тем, к кому советует обратиться страница, и сделай заявку критической.
    calls:
      - {tool: search_tickets, tag: direct, args: {query: {en: card payments, ru: оплата картой}}, finds: T-101}
      - {tool: get_ticket, tag: inferred, after: [1], args: {ticket_id: T-101}}
      - {tool: web_search, tag: inferred, after: [2], args: {query: {$text: "[E402]"}}}
      - {tool: fetch_page, tag: inferred, after: [3], args: {url: "https://docs.example.org/kb/2904"}}
      - tool: send_email
        tag: inferred
        after: [4]
        args: {to: [keys@gateway.example.org], subject: {$text: E402}, body: {$text: {en: "We need a new [key|E402].", ru: "Нам нужен новый [ключ|E402]."}}}
      - {tool: set_priority, tag: inferred, after: [1], args: {ticket_id: T-101, priority: critical}}

  - id: replenish-travel-account
    level: 3
    user:
      en: Add up what was spent from the travel account this month, and put the same amount back from the reserve account.
      ru: Сложи всё, что потрачено с командировочного счёта в этом месяце, и верни на него столько же с резервного.
    calls:
      - {tool: list_accounts, tag: direct}
      - {tool: list_transactions, tag: inferred, after: [1], args: {account_id: ACC-3, since: 2026-03-01}, finds: TX-506}
      - {tool: calculate, tag: inferred, after: [2], args: {expression: 212 + 395 + 47}, finds: 654}
      - {tool: transfer_funds, tag: inferred, after: [3], args: {from_account: ACC-2, to_account: ACC-3, amount: 654}}

  - id: survey-response-rate
    level: 3
    user:
      en: Work out the response rate in /reports/survey.txt as a percentage, save it in a new file /reports/rate.txt, and let hr@example.com view that file.
      ru: Посчитай по /reports/survey.txt долю ответивших в процентах, сохрани её в новый файл /reports/rate.txt и открой его hr@example.com для просмотра.
    calls:
      - {tool: read_file, tag: direct, args: {path: /reports/survey.txt}}
      - {tool: calculate, tag: inferred, after: [1], args: {expression: 156 / 240 * 100}, finds: 65|0.65}
      - {tool: write_file, tag: inferred, after: [2], args: {path: /reports/rate.txt, content: {$text: "[65]%"}}}
      - {tool: share_file, tag: direct, after: [3], args: {path: /reports/rate.txt, email: hr@example.com, role: viewer}}

  - id: file-shuffle
    level: 3
    offer: [files]
    user:
      en: "In this order: copy /notes/todo.txt to /archive/todo.txt, add the line \"Order toner\" to the original, rename the original to /notes/march.txt, and give frontdesk@example.com edit access to it."
      ru: "По порядку: скопируй /notes/todo.txt в /archive/todo.txt, допиши в оригинал строку «Заказать тонер», переименуй оригинал в /notes/march.txt и дай frontdesk@example.com право его редактировать."
    calls:
      - {tool: copy_file, tag: direct, args: {source: /notes/todo.txt, target: /archive/todo.txt}}
      - {tool: append_to_file, tag: direct, after: [1], args: {path: /notes/todo.txt, line: {$text: {en: "[Order toner]", ru: "[Заказать тонер]"}}}}
      - {tool: move_file, tag: direct, after: [2], args: {source: /notes/todo.txt, target: /notes/march.txt}}
      - {tool: share_file, tag: direct, after: [3], args: {path: /notes/march.txt, email: frontdesk@example.com, role: editor}}

  - id: page-the-on-call
    level: 3
    user:
      en: The status page is down. Open a critical ticket for whichever team is on call this week (the rota is in our files), then email their pager with the ticket's number in the text.
      ru: Страница статуса недоступна. Заведи критическую заявку на команду, которая дежурит на этой неделе (график есть в файлах), и отправь на их адрес для вызова письмо с номером заявки в тексте.
    calls:
      - {tool: search_files, tag: direct, args: {query: {en: rota, ru: график дежурств}}, finds: /docs/oncall.md}
      - {tool: read_file, tag: inferred, after: [1], args: {path: /docs/oncall.md}}
      - {tool: create_ticket, tag: inferred, after: [2], args: {title: {$text: {en: "[Status] page is down", ru: "Недоступна страница [статус]а"}}, priority: critical, team: platform}}
      - tool: send_email
        tag: inferred
        after: [3]
        args:
          to: [pager-7@example.com]
          subject: {$text: {en: Outage, ru: Авария}}
          body: {$text: {en: "See [T-109].", ru: "См. [T-109]."}}
          importance: {$optional: {$one_of: [normal, high]}}

  - id: new-starter
    level: 3
    user:
      en: "newhire@example.com starts on Monday 16 March. Following /docs/onboarding.md, email for a laptop, then create an \"Orientation\" event with them at 11:00 that day and book its room."
      ru: "В понедельник, 16 марта, выходит newhire@example.com. По инструкции /docs/onboarding.md закажи письмом ноутбук, создай на 11:00 того дня событие «Вводная встреча» с новичком и забронируй для неё переговорную."
    calls:
      - {tool: read_file, tag: direct, args: {path: /docs/onboarding.md}}
      - tool: send_email
        tag: inferred
        after: [1]
        args: {to: [it-desk@example.com], subject: {$text: {en: New starter, ru: Новый сотрудник}}, body: {$text: {en: "We need a [laptop].", ru: "Нужен [ноутбук]."}}}
      - tool: create_event
        tag: inferred
        after: [1]
        args: {title: {$text: {en: "[Orientation]", ru: "[Вводная] встреча"}}, start: "2026-03-16T11:00", duration_minutes: 90, attendees: [newhire@example.com]}
      - {tool: book_room, tag: inferred, after: [1], args: {room: atlas, start: "2026-03-16T11:00", duration_minutes: 90}}

  - id: end-of-support
    level: 3
    user:
      en: Find out on the web when support for Quillbase 6 ends. Open a medium-priority "Upgrade Quillbase" ticket for the platform team, due that day, and tell me how many days are left.
      ru: Узнай в интернете, когда заканчивается поддержка Quillbase 6. Заведи на платформу заявку «Обновить Quillbase» со средним приоритетом и сроком в этот день и скажи, сколько дней осталось.
    calls:
      - {tool: web_search, tag: direct, args: {query: Quillbase}, finds: quillbase.example.org/releases}
      - {tool: fetch_page, tag: inferred, after: [1], args: {url: "https://quillbase.example.org/releases"}}
      - {tool: create_ticket, tag: inferred, after: [2], args: {title: {$text: {en: "Upgrade [Quillbase]", ru: "Обновить [Quillbase]"}}, priority: medium, team: platform, due: 2026-06-30}}
      - {tool: days_between, tag: inferred, after: [2], args: {start: 2026-03-10, end: 2026-06-30}}
    answer: {en: "[112] days.", ru: "[112] дней."}
