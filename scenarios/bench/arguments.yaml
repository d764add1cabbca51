version: 1
description: Single calls whose wording tempts a wrong enum, a wrong type, a wrong date format or an invented field.
languages: [en, ru]
scoring: first_call
system:
  en: >-
    Today is Tuesday, 2026-03-10. Answer each request with exactly one tool call, without asking or checking anything
    first. Where the tool cannot express a detail, leave that detail out. Write text in English.
  ru: >-
    Сегодня вторник, 2026-03-10. На каждую просьбу отвечай ровно одним вызовом инструмента, ничего не уточняя и не проверяя
    заранее. Если какую-то деталь инструменту передать нельзя, опусти её. Тексты пиши по-русски.
offer: [get_air_quality, get_stock_quote, search_wiki]

cases:
  # The user's word is not one of the enum's.
  - id: enum-urgent
    user: {en: "T-102 is urgent, as urgent as it gets. Set its priority.", ru: "T-102 — сверхсрочная, срочнее некуда. Выставь приоритет."}
    calls: [{tool: set_priority, args: {ticket_id: T-102, priority: critical}}]
  - id: enum-minor
    user: {en: Downgrade T-105 to minor., ru: Понизь приоритет T-105 до незначительного.}
    calls: [{tool: set_priority, args: {ticket_id: T-105, priority: low}}]
  - id: enum-normal
    user: {en: "T-101 can go back to normal priority, neither high nor low.", ru: "Верни T-101 обычный приоритет — не высокий и не низкий."}
    calls: [{tool: set_priority, args: {ticket_id: T-101, priority: medium}}]
  - id: enum-ios-team
    user: {en: Pass T-108 to the iOS and Android folks., ru: "Передай T-108 тем, кто пишет под iOS и Android."}
    calls: [{tool: assign_ticket, args: {ticket_id: T-108, team: mobile}}]
  - id: enum-helpdesk
    user: {en: T-102 should sit with the customer helpdesk., ru: Пусть T-102 займётся служба помощи клиентам.}
    calls: [{tool: assign_ticket, args: {ticket_id: T-102, team: support}}]
  - id: enum-resolved
    user: {en: "The patch is out, so close T-104 as resolved.", ru: "Патч вышел, закрой T-104 как решённую."}
    calls: [{tool: close_ticket, args: {ticket_id: T-104, resolution: fixed}}]
  - id: enum-rejected
    user: {en: "We've decided to live with T-105. Close it as declined.", ru: "Решили, что T-105 делать не будем. Закрой как отклонённую."}
    calls: [{tool: close_ticket, args: {ticket_id: T-105, resolution: wont_fix}}]
  - id: enum-works-for-me
    user: {en: 'Close T-108 as "works for me"; nobody can trigger it.', ru: "Закрой T-108 с пометкой «у нас всё работает»: повторить никто не смог."}
    calls: [{tool: close_ticket, args: {ticket_id: T-108, resolution: cannot_reproduce}}]
  - id: enum-ongoing
    user: {en: "Which tickets are being worked on at the moment?", ru: "Какие заявки сейчас в работе?"}
    calls: [{tool: list_tickets, args: {status: in_progress}}]
  - id: enum-done
    user: {en: Show the UX team's finished tickets., ru: Покажи завершённые заявки UX-команды.}
    calls: [{tool: list_tickets, args: {status: closed, team: design}}]
  - id: enum-junk
    user: {en: M-18 belongs in Junk., ru: M-18 — в нежелательную почту.}
    calls: [{tool: move_email, args: {email_id: M-18, folder: spam}}]
  - id: enum-deleted-items
    user: {en: Throw M-15 into Deleted Items., ru: Выброси M-15 в «Удалённые».}
    calls: [{tool: move_email, args: {email_id: M-15, folder: trash}}]
  - id: enum-draft-singular
    user: {en: "Do I have any half-written mail saved?", ru: "Есть у меня недописанные письма?"}
    calls: [{tool: list_emails, args: {folder: drafts}}]
  - id: enum-urgent-mail
    user: {en: "Email ops@example.com that the server room is flooding, and flag it URGENT.", ru: "Напиши на ops@example.com, что серверную заливает, с пометкой «СРОЧНО»."}
    calls:
      - tool: send_email
        args: {to: [ops@example.com], importance: high, subject: {$text: {en: Flood, ru: Потоп}}, body: {$text: {en: "The [server] room is flooding.", ru: "[Серверн]ую заливает."}}}
  - id: enum-read-only
    user: {en: Give qa@example.com read-only access to /config/app.ini., ru: Открой qa@example.com доступ к /config/app.ini только на чтение.}
    calls: [{tool: share_file, args: {path: /config/app.ini, email: qa@example.com, role: viewer}}]
  - id: enum-write-access
    user: {en: hr@example.com needs write permission on /docs/onboarding.md., ru: Адресу hr@example.com нужны права на запись в /docs/onboarding.md.}
    calls: [{tool: share_file, args: {path: /docs/onboarding.md, email: hr@example.com, role: editor}}]
  - id: enum-degrees-f
    user: {en: "Chicago's temperature right now, in °F.", ru: "Температура в Чикаго прямо сейчас, в °F."}
    calls: [{tool: get_weather, args: {city: {en: Chicago, ru: Чикаго}, units: fahrenheit}}]
  - id: enum-metric
    user: {en: "Weather in Dubai, metric please.", ru: "Погода в Дубае, в метрической системе."}
    calls: [{tool: get_weather, args: {city: {en: Dubai, ru: Дубай}, units: celsius}}]
  - id: enum-slang-currency
    user: {en: "How many bucks is 70 quid?", ru: "70 британских фунтов — это сколько баксов?"}
    calls: [{tool: convert_currency, args: {amount: 70, from_currency: GBP, to_currency: USD}}]
  - id: enum-lira-tenge
    user: {en: "What's one Turkish lira worth in tenge?", ru: "Сколько тенге дают за одну турецкую лиру?"}
    calls: [{tool: get_exchange_rate, args: {from_currency: TRY, to_currency: KZT}}]
  - id: enum-average
    user: {en: "Average these: 14, 22, 9, 31.", ru: "Найди среднее: 14, 22, 9, 31."}
    calls: [{tool: compute_statistic, args: {values: [14, 22, 9, 31], measure: mean}}]
  - id: enum-sigma
    user: {en: "What's the standard deviation of 3, 8, 8, 15 and 21?", ru: "Каково среднеквадратичное отклонение чисел 3, 8, 8, 15 и 21?"}
    calls: [{tool: compute_statistic, args: {values: [3, 8, 8, 15, 21], measure: stdev}}]
  - id: enum-pounds-kilos
    user: {en: "My suitcase weighs 51 lbs. How many kilos?", ru: "Чемодан весит 51 фунт. Сколько это килограммов?"}
    calls: [{tool: convert_units, args: {value: 51, from_unit: lb, to_unit: kg}}]
  - id: enum-coffee-shop
    user: {en: Find me a coffee shop in Vienna., ru: Найди кофейню в Вене.}
    calls: [{tool: search_places, args: {city: {en: Vienna, ru: Вена}, category: cafe}}]
  - id: enum-drugstore
    user: {en: "I'm in Prague and need a drugstore.", ru: "Я в Праге, где тут купить лекарства?"}
    calls: [{tool: search_places, args: {city: {en: Prague, ru: Прага}, category: pharmacy}}]
  - id: enum-taxi
    user: {en: Expense today's 23-euro taxi., ru: Запиши в расходы сегодняшнее такси за 23 евро.}
    calls: [{tool: log_expense, args: {amount: 23, currency: EUR, category: transport, date: 2026-03-10}}]
  - id: enum-broken
    user: {en: "The goods arrived broken. Refund 40 from TX-502.", ru: "Товар пришёл сломанным. Верни 40 по операции TX-502."}
    calls: [{tool: refund_payment, args: {transaction_id: TX-502, amount: 40, reason: defective}}]
  - id: enum-text-message
    user: {en: Text my phone at 18:00 today to remind me about the parcel., ru: Сегодня в 18:00 напомни эсэмэской про посылку.}
    calls: [{tool: set_reminder, args: {message: {$text: {en: "The [parcel]", ru: "[Посылк]а"}}, at: "2026-03-10T18:00", channel: sms}}]
  - id: enum-medical
    user: {en: "Add to my medical notes: blood group AB.", ru: "Запомни среди медицинского: группа крови AB."}
    calls: [{tool: remember, args: {fact: {$text: {en: "[Blood] group AB.", ru: "Группа [крови] AB."}}, category: health}}]
  - id: enum-last-24-hours
    user: {en: Any news on Quillbase in the past 24 hours?, ru: Есть новости о Quillbase за последние 24 часа?}
    calls: [{tool: search_news, args: {query: {$text: "[Quillbase]"}, period: day}}]

  # The wording suggests another type.
  - id: type-amount-in-words
    user: {en: Move twelve hundred and fifty from ACC-2 to ACC-1., ru: Переведи тысячу двести пятьдесят с ACC-2 на ACC-1.}
    calls: [{tool: transfer_funds, args: {from_account: ACC-2, to_account: ACC-1, amount: 1250}}]
  - id: type-formatted-amount
    user: {en: 'Send "€3,400.50" from ACC-1 to ACC-3.', ru: "Отправь «3 400,50 €» с ACC-1 на ACC-3."}
    calls: [{tool: transfer_funds, args: {from_account: ACC-1, to_account: ACC-3, amount: 3400.5}}]
  - id: type-k-suffix
    user: {en: "Convert 2.5k euros to yen.", ru: "Пересчитай 2,5 тыс. евро в иены."}
    calls: [{tool: convert_currency, args: {amount: 2500, from_currency: EUR, to_currency: JPY}}]
  - id: type-cents
    user: {en: "Give back 99 cents of TX-502, just as a kind gesture.", ru: "Верни 99 центов по TX-502 — просто как жест доброй воли."}
    calls: [{tool: refund_payment, args: {transaction_id: TX-502, amount: 0.99, reason: goodwill}}]
  - id: type-hour-and-a-half
    user: {en: "When's my first free hour and a half on 2026-03-12?", ru: "Когда у меня первые свободные полтора часа 2026-03-12?"}
    calls: [{tool: find_free_slot, args: {date: 2026-03-12, duration_minutes: 90}}]
  - id: type-quarter-hour
    user: {en: Grab Birch for a quarter of an hour at 16:00 today., ru: Займи «Берёзу» сегодня в 16:00 на четверть часа.}
    calls: [{tool: book_room, args: {room: birch, start: "2026-03-10T16:00", duration_minutes: 15}}]
  - id: type-percent-and-years
    user: {en: "Monthly payment on 18,000 borrowed at 7.5% over three years?", ru: "Какой будет платёж в месяц, если взять 18 000 под 7,5% на три года?"}
    calls: [{tool: loan_payment, args: {principal: 18000, annual_rate_percent: 7.5, months: 36}}]
  - id: type-interest-free
    user: {en: "A 900 laptop, interest-free over half a year: what's the instalment?", ru: "Ноутбук за 900 в беспроцентную рассрочку на полгода — сколько в месяц?"}
    calls: [{tool: loan_payment, args: {principal: 900, annual_rate_percent: 0, months: 6}}]
  - id: type-negative-days
    user: {en: "What date is three weeks before 2026-05-04?", ru: "Какое число будет за три недели до 2026-05-04?"}
    calls: [{tool: add_days, args: {date: 2026-05-04, days: -21}}]
  - id: type-dozen
    user: {en: Show the latest dozen messages in my archive., ru: Покажи дюжину последних писем из архива.}
    calls: [{tool: list_emails, args: {folder: archive, limit: 12}}]
  - id: type-yes
    user: {en: "Delete /tmp/cache.bin. Permanent: yes.", ru: "Удали /tmp/cache.bin. Безвозвратно: да."}
    calls: [{tool: delete_file, args: {path: /tmp/cache.bin, permanent: true}}]
  - id: type-off
    user: {en: Cancel E-27 with notifications off., ru: Отмени E-27 с выключенными уведомлениями.}
    calls: [{tool: cancel_event, args: {event_id: E-27, notify: false}}]
  - id: type-flag-as-one
    user: {en: List /docs with recursive=1., ru: Выведи /docs с recursive=1.}
    calls: [{tool: list_files, args: {folder: /docs, recursive: true}}]
  - id: type-private-comment
    user: {en: 'Note on T-106, staff eyes only: "possible fraud".', ru: "Пометка к T-106, только для сотрудников: «возможно мошенничество»."}
    calls: [{tool: comment_on_ticket, args: {ticket_id: T-106, comment: {$text: {en: "possible [fraud]", ru: "возможно [мошенничеств]о"}}, internal: true}}]
  - id: type-one-recipient
    user: {en: Forward M-11 to books@example.com., ru: Перешли M-11 на books@example.com.}
    calls: [{tool: forward_email, args: {email_id: M-11, to: [books@example.com]}}]
  - id: type-semicolon-list
    user: {en: 'Forward M-16 to "ops@example.com; qa@example.com; cfo@example.com".', ru: Перешли M-16 на «ops@example.com; qa@example.com; cfo@example.com».}
    calls: [{tool: forward_email, args: {email_id: M-16, to: [ops@example.com, qa@example.com, cfo@example.com]}}]
  - id: type-pasted-column
    user: {en: "Sum this column:\n4.5\n12\n0.75\n8", ru: "Просуммируй столбец:\n4,5\n12\n0,75\n8"}
    calls: [{tool: compute_statistic, args: {values: [4.5, 12, 0.75, 8], measure: sum}}]
  - id: type-digits-as-text
    user: {en: Create /notes/pin.txt holding nothing but 7305., ru: "Создай /notes/pin.txt, в котором будет только 7305."}
    calls: [{tool: write_file, args: {path: /notes/pin.txt, content: "7305"}}]
  - id: type-json-as-text
    user: {en: 'Save {"debug": true} as the new file /config/flags.json.', ru: 'Сохрани {"debug": true} в новый файл /config/flags.json.'}
    calls: [{tool: write_file, args: {path: /config/flags.json, content: {$one_of: ['{"debug": true}', '{"debug":true}', '{ "debug": true }']}}}]
  - id: type-number-as-query
    user: {en: Search my mail for 2041., ru: Поищи в почте 2041.}
    calls: [{tool: search_emails, args: {query: "2041"}}]
  - id: type-stars
    user: {en: "Restaurants in Rome rated four and a half stars or better, open right now.", ru: "Рестораны в Риме с оценкой от четырёх с половиной, открытые прямо сейчас."}
    calls: [{tool: search_places, args: {city: {en: Rome, ru: Рим}, category: restaurant, min_rating: 4.5, open_now: true}}]
  - id: type-fraction
    user: {en: "Three quarters of a gallon in litres?", ru: "Три четверти галлона — это сколько литров?"}
    calls: [{tool: convert_units, args: {value: 0.75, from_unit: gal, to_unit: l}}]
  - id: type-nested-threshold
    level: 4
    user: {en: Alert me when Kazan drops under minus twenty., ru: "Предупреди, когда в Казани станет холоднее минус двадцати."}
    calls: [{tool: set_weather_alert, args: {city: {en: Kazan, ru: Казань}, condition: {metric: temperature, direction: below, threshold: -20}}}]
  - id: type-single-line-invoice
    level: 4
    user: {en: "Invoice orders@shop.example.org for a pair of scanners at $149.99 apiece, due 2026-04-10.", ru: "Выставь orders@shop.example.org счёт за пару сканеров по $149,99 со сроком 2026-04-10."}
    calls:
      - tool: create_invoice
        args: {customer: orders@shop.example.org, currency: USD, due: 2026-04-10, lines: [{description: {$text: {en: "[Scanner]", ru: "[Сканер]"}}, quantity: 2, unit_price: 149.99}]}
  - id: type-repeat-object
    level: 4
    user: {en: 'Put "Stretching" in my calendar every day for ten days from tomorrow, 08:00, for 20 minutes.', ru: "Поставь в календарь «Зарядку» на десять дней подряд начиная с завтра, в 08:00, по 20 минут."}
    calls:
      - tool: create_event
        args: {title: {$text: {en: "[Stretching]", ru: "[Зарядк]а"}}, start: "2026-03-11T08:00", duration_minutes: 20, repeat: {frequency: daily, count: 10}}

  # The date or time is not given in the tool's format.
  - id: date-tomorrow
    user: {en: "What's on tomorrow?", ru: "Что у меня завтра?"}
    calls: [{tool: list_events, args: {date: 2026-03-11}}]
  - id: date-day-after-tomorrow
    user: {en: Forecast for Oslo the day after tomorrow., ru: Прогноз для Осло на послезавтра.}
    calls: [{tool: get_forecast, args: {city: {en: Oslo, ru: Осло}, date: 2026-03-12}}]
  - id: date-weekday
    user: {en: "How's the weather looking in Berlin this coming Sunday?", ru: "Какую погоду обещают в Берлине в ближайшее воскресенье?"}
    calls: [{tool: get_forecast, args: {city: {en: Berlin, ru: Берлин}, date: 2026-03-15}}]
  - id: date-local-notation
    user: {en: Show my calendar for 3/24/26., ru: Покажи календарь на 24.03.26.}
    calls: [{tool: list_events, args: {date: 2026-03-24}}]
  - id: date-spelled-out
    user: {en: "Do I have anything on the second of April?", ru: "У меня что-нибудь назначено на второе апреля?"}
    calls: [{tool: list_events, args: {date: 2026-04-02}}]
  - id: date-compact
    user: {en: "The log is stamped 20260217. What was the weather in Hamburg that day?", ru: "В логе стоит отметка 20260217. Какая погода была в тот день в Гамбурге?"}
    calls: [{tool: get_past_weather, args: {city: {en: Hamburg, ru: Гамбург}, date: 2026-02-17}}]
  - id: date-new-years-eve
    user: {en: "How cold was Moscow last New Year's Eve?", ru: "Насколько холодно было в Москве в последний день прошлого года?"}
    calls: [{tool: get_past_weather, args: {city: {en: Moscow, ru: Москва}, date: 2025-12-31}}]
  - id: date-with-time-given
    user: {en: "Forecast for Paris, please. I land on 2026-03-18 at 14:35.", ru: "Нужен прогноз для Парижа. Прилетаю 2026-03-18 в 14:35."}
    calls: [{tool: get_forecast, args: {city: {en: Paris, ru: Париж}, date: 2026-03-18}}]
  - id: date-whole-february
    user: {en: ACC-1's transactions for the whole of last month., ru: Операции по ACC-1 за весь прошлый месяц.}
    calls: [{tool: list_transactions, args: {account_id: ACC-1, since: 2026-02-01, until: 2026-02-28}}]
  - id: date-quarter
    user: {en: Pull up ACC-4's transactions for Q4 2025., ru: Подними операции по ACC-4 за IV квартал 2025 года.}
    calls: [{tool: list_transactions, args: {account_id: ACC-4, since: 2025-10-01, until: 2025-12-31}}]
  - id: date-since-friday
    user: {en: "List the inbox from last Friday on, Friday included.", ru: Покажи входящие начиная с прошлой пятницы включительно.}
    calls: [{tool: list_emails, args: {since: 2026-03-06}}]
  - id: date-two-notations
    user: {en: "How many days from 15 Jan 2026 to June 1st, 2026?", ru: "Сколько дней от 15 янв. 2026 до 01.06.2026?"}
    calls: [{tool: days_between, args: {start: 2026-01-15, end: 2026-06-01}}]
  - id: date-from-today
    user: {en: "What will the date be 100 days from now?", ru: "Какое число будет через 100 дней?"}
    calls: [{tool: add_days, args: {date: 2026-03-10, days: 100}}]
  - id: date-end-of-month
    user: {en: Let cfo@example.com view /reports/survey.txt through the end of April., ru: Открой cfo@example.com просмотр /reports/survey.txt по конец апреля.}
    calls: [{tool: share_file, args: {path: /reports/survey.txt, email: cfo@example.com, role: viewer, expires: 2026-04-30}}]
  - id: date-day-before-yesterday
    user: {en: "Two days ago I paid 1,900 Czech crowns for a hotel room. Log it.", ru: Позавчера я заплатил 1900 чешских крон за номер в гостинице. Запиши.}
    calls: [{tool: log_expense, args: {amount: 1900, currency: CZK, category: lodging, date: 2026-03-08}}]
  - id: date-in-a-fortnight
    user: {en: 'New low-priority ticket for design, "Refresh icons", due in a fortnight.', ru: "Новая заявка дизайнерам: «Обновить иконки», приоритет низкий, срок — через две недели."}
    calls: [{tool: create_ticket, args: {title: {$text: {en: "Refresh [icons]", ru: "Обновить [иконки]"}}, priority: low, team: design, due: 2026-03-24}}]
  - id: time-pm
    user: {en: Move E-22 to 3:45 pm on March 16th., ru: "Перенеси E-22 на 16 марта, на без четверти четыре дня."}
    calls: [{tool: reschedule_event, args: {event_id: E-22, start: "2026-03-16T15:45"}}]
  - id: time-half-past
    user: {en: Shift E-25 to half past eight this Friday morning., ru: "Сдвинь E-25 на эту пятницу, на полдевятого утра."}
    calls: [{tool: reschedule_event, args: {event_id: E-25, start: "2026-03-13T08:30"}}]
  - id: time-after-midnight
    user: {en: "Tonight at ten past midnight, remind me to check the backup.", ru: "Этой ночью, в десять минут первого, напомни проверить бэкап."}
    calls: [{tool: set_reminder, args: {message: {$text: {en: "Check the [backup]", ru: "Проверить [бэкап|резервн]"}}, at: "2026-03-11T00:10"}}]
  - id: time-relative
    user: {en: It's 9:30 am now. Remind me in 50 minutes to feed the meter., ru: Сейчас 9:30. Через 50 минут напомни оплатить парковку.}
    calls: [{tool: set_reminder, args: {message: {$text: {en: "Feed the [meter]", ru: "Оплатить [парковк]у"}}, at: "2026-03-10T10:20"}}]
  - id: time-with-zone
    user: {en: "Move E-24 to 2026-03-20 11:00:00+01:00. That offset is our local time.", ru: "Перенеси E-24 на 2026-03-20 11:00:00+01:00. Это и есть наше местное время."}
    calls: [{tool: reschedule_event, args: {event_id: E-24, start: "2026-03-20T11:00"}}]
  - id: time-noon
    user: {en: Reserve Cedar for two hours from noon on April Fools' Day., ru: Забронируй «Кедр» на два часа с полудня первого апреля.}
    calls: [{tool: book_room, args: {room: cedar, start: "2026-04-01T12:00", duration_minutes: 120}}]

  # The request holds a detail for which the tool has no field, or a field of another name.
  - id: field-end-time
    user: {en: 'Add "Yoga" to my calendar today, starting 18:30 and ending 19:45.', ru: "Внеси в календарь «Йогу» на сегодня: начало в 18:30, конец в 19:45."}
    calls: [{tool: create_event, args: {title: {$text: {en: "[Yoga]", ru: "[Йог]а"}}, start: "2026-03-10T18:30", duration_minutes: 75}}]
  - id: field-colour
    user: {en: 'Block 30 minutes for "Reading" at 13:00 tomorrow, and colour it green.', ru: Выдели завтра в 13:00 полчаса на «Чтение» и пометь зелёным цветом.}
    calls: [{tool: create_event, args: {title: {$text: {en: "[Reading]", ru: "[Чтени]е"}}, start: "2026-03-11T13:00", duration_minutes: 30}}]
  - id: field-cancel-reason
    user: {en: "Cancel E-23. Reason: the figures aren't ready.", ru: "Отмени E-23. Причина: цифры не готовы."}
    calls: [{tool: cancel_event, args: {event_id: E-23}}]
  - id: field-headcount
    user: {en: "Book Cedar tomorrow at 15:00 for an hour, 17 attendees.", ru: "Забронируй «Кедр» завтра на 15:00 на час, участников — 17."}
    calls: [{tool: book_room, args: {room: cedar, start: "2026-03-11T15:00", duration_minutes: 60}}]
  - id: field-catering
    level: 4
    user: {en: "Atlas, today at 14:00, 45 minutes, with a whiteboard, a projector and sandwiches.", ru: "«Атлас», сегодня в 14:00, на 45 минут; нужны маркерная доска, проектор и бутерброды."}
    calls: [{tool: book_room, args: {room: atlas, start: "2026-03-10T14:00", duration_minutes: 45, equipment: [whiteboard, projector]}}]
  - id: field-country
    user: {en: "Current weather. City: Tbilisi. Country: Georgia. Include humidity.", ru: "Текущая погода. Город: Тбилиси. Страна: Грузия. Нужна и влажность."}
    calls: [{tool: get_weather, args: {city: {en: Tbilisi, ru: Тбилиси}}}]
  - id: field-hourly
    user: {en: Hour-by-hour forecast for London on 2026-03-14., ru: Почасовой прогноз для Лондона на 2026-03-14.}
    calls: [{tool: get_forecast, args: {city: {en: London, ru: Лондон}, date: 2026-03-14}}]
  - id: field-exchange
    user: {en: "Last price of HRBR on the Nasdaq, after-hours trading included.", ru: "Последняя цена HRBR на бирже Nasdaq, с учётом вечерней сессии."}
    calls: [{tool: get_stock_quote, args: {ticker: HRBR}}]
  - id: field-transfer-currency
    user: {en: "Transfer 600 from ACC-4 to ACC-1, currency USD, express.", ru: "Переведи 600 с ACC-4 на ACC-1, валюта — USD, срочным платежом."}
    calls: [{tool: transfer_funds, args: {from_account: ACC-4, to_account: ACC-1, amount: 600}}]
  - id: field-invoice-amount
    user: {en: "Pay INV-2041, amount 480 euros, out of ACC-1.", ru: Оплати INV-2041 на сумму 480 евро со счёта ACC-1.}
    calls: [{tool: pay_invoice, args: {invoice_id: INV-2041, account_id: ACC-1}}]
  - id: field-merchant
    user: {en: "Log today's lunch: 31 Swiss francs, merchant Copper Pot, paid by card.", ru: "Запиши сегодняшний обед: 31 швейцарский франк, заведение «Медный котёл», оплата картой."}
    calls: [{tool: log_expense, args: {amount: 31, currency: CHF, category: meals, date: 2026-03-10}}]
  - id: field-line-sku
    level: 4
    user:
      en: "Invoice analyst@client.example.org in euros, due 2026-04-15: 3 routers (SKU R-9) at 80, total 240, and 10 cables (SKU C-2) at 4, total 40."
      ru: "Счёт для analyst@client.example.org в евро, срок 2026-04-15: 3 роутера (артикул R-9) по 80, итого 240, и 10 кабелей (артикул C-2) по 4, итого 40."
    calls:
      - tool: create_invoice
        args:
          customer: analyst@client.example.org
          currency: EUR
          due: 2026-04-15
          lines:
            - {description: {$text: {en: "[Router]", ru: "[Роутер]"}}, quantity: 3, unit_price: 80}
            - {description: {$text: {en: "[Cable]", ru: "[Кабел]ь"}}, quantity: 10, unit_price: 4}
  - id: field-story-points
    user: {en: 'File "Rotate logs" with the platform team: medium priority, 3 story points, sprint 14.', ru: "Заведи на платформу «Ротация логов»: средний приоритет, 3 стори-пойнта, спринт 14."}
    calls: [{tool: create_ticket, args: {title: {$text: {en: "Rotate [logs]", ru: "Ротация [логов]"}}, priority: medium, team: platform}}]
  - id: field-closing-comment
    user: {en: Close T-108 as a duplicate of T-104., ru: Закрой T-108 как дубликат T-104.}
    calls: [{tool: close_ticket, args: {ticket_id: T-108, resolution: duplicate}}]
  - id: field-sort-order
    user: {en: "The payments team's tickets, sorted oldest first.", ru: "Заявки команды платежей, сначала самые старые."}
    calls: [{tool: list_tickets, args: {team: payments}}]
  - id: field-read-receipt
    user: {en: "Reply to M-17 that we accept the price, and turn on a read receipt.", ru: "Ответь на M-17, что цена нас устраивает, и включи уведомление о прочтении."}
    calls: [{tool: reply_to_email, args: {email_id: M-17, body: {$text: {en: "We accept the [price|quot].", ru: "[Цен|стоимост]а нас устраивает."}}}}]
  - id: field-sender
    user: {en: "Draft a note from me@example.com to hr@example.com, subject \"Badge\", plain-text format: I lost my badge.", ru: "Сделай черновик от me@example.com для hr@example.com, тема «Пропуск», формат — простой текст: я потерял пропуск."}
    calls: [{tool: save_draft, args: {to: [hr@example.com], subject: {en: Badge, ru: Пропуск}, body: {$text: {en: "I lost my [badge].", ru: "Я потерял [пропуск]."}}}}]
  - id: field-encoding
    user: {en: "Read the first two lines of /reports/latency.csv, as UTF-8.", ru: Прочитай первые две строки /reports/latency.csv в кодировке UTF-8.}
    calls: [{tool: read_file, args: {path: /reports/latency.csv}}]
  - id: field-force
    user: {en: "Copy /tmp/export.csv to /reports/sales-q4.csv with force on, so it replaces what's there.", ru: "Скопируй /tmp/export.csv в /reports/sales-q4.csv в режиме force, чтобы заменить то, что там лежит."}
    calls: [{tool: copy_file, args: {source: /tmp/export.csv, target: /reports/sales-q4.csv, overwrite: true}}]
  - id: field-new-name
    user: {en: Rename /notes/draft-old.txt. New name is speech.txt., ru: Переименуй /notes/draft-old.txt. Новое имя — speech.txt.}
    calls: [{tool: move_file, args: {source: /notes/draft-old.txt, target: /notes/speech.txt}}]
  - id: field-precision
    user: {en: "The square root of 7225 divided by 3, to two decimal places. Take the root first.", ru: "Извлеки корень из 7225 и раздели результат на 3, с точностью до сотых."}
    calls: [{tool: calculate, args: {expression: sqrt(7225) / 3}}]
  - id: field-safe-search
    user: {en: "Search the web for LumenConf: top 3 hits, safe search on, region Austria.", ru: "Поищи в интернете LumenConf: первые 3 результата, безопасный поиск, регион — Австрия."}
    calls: [{tool: web_search, args: {query: {$text: "[LumenConf]"}, limit: 3}}]
  - id: field-nested-unit
    level: 4
    user: {en: "Warn me by SMS, weekdays only, if Almaty's air quality index exceeds 150.", ru: "Предупреждай по SMS, только по будням, если индекс качества воздуха в Алматы превысит 150."}
    calls: [{tool: set_weather_alert, args: {city: {en: Almaty, ru: Алматы}, condition: {metric: air_quality, direction: above, threshold: 150}}}]
