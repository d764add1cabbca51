# The words by which a tool is read. An English word matches whole, also with a plain ending. A Russian one is a stem,
# and a Chinese one matches anywhere. `a+b` is two words in a row.

# Verbs
reads: >-
  get list search find read fetch lookup look check describe show view query retrieve count calculate calc compute
  estimate inspect browse think summarize summarise analyze analyse validate verify compare convert translate preview
  download load scrape crawl navigate visit extract grep glob ls cat stat peek head diff explain parse filter select
  returns shows is has exists recommend suggest track wait display obtain determine identify detect predict evaluate
  получ возвращ верну найт найд наход ищет искат поиск чита прочит прочт показ покаж провер вывод вывест узна
  вычисл рассчит посчит просмотр скач загруж
  获取 查询 查找 搜索 读取 列出 查看 返回 检索 检查 计算 显示 浏览 下载 抓取 访问
acts: >-
  send pay update modify edit change set add append insert put patch publish submit approve reject deny grant assign
  unassign invite forward notify subscribe unsubscribe enable disable activate deactivate start stop restart close
  reopen resolve merge push deploy install uninstall apply execute exec invoke move rename replace mark reschedule
  reserve cancel accept decline confirm join leave follow unfollow block unblock ban kick lock unlock toggle turn
  restore revert rotate reset respond attach detach sync manage click press fill dial escalate suspend freeze unfreeze
  redeem renew check+in check+out checkin checkout unshare unpublish authorize authorise overwrite donate
  allow promote demote enrol enroll
  отправ посыл посла пошл перешл пересл пересыл измен обнов добав установ назнач приглас приглаш опублик публику отмен
  заброн брониру перемещ перемест переимен выполн запус подтвер включ отключ выключ закры подел предостав смен меня
  发送 转发 修改 更新 更改 添加 设置 邀请 发布 取消 预订 预约 移动 重命名 执行 运行 提交 批准 授予 分享 共享 重置 回复
creates: >-
  create write save make upload generate register duplicate mkdir upsert compose
  созда запис сохран зарегистр
  创建 新建 写入 保存 上传 注册
destroys: >-
  delete remove drop destroy terminate revoke purge wipe erase truncate kill clear rm unlink
  удал стере стира уничтож отозв
  删除 移除 清空 销毁 撤销
pays: >-
  pay withdraw buy sell
  оплат оплач перевод перевест перевед купит покупа продат
  支付 付款 转账 汇款 退款 购买
# These are nouns as often as verbs, so they yield to any of the above.
may_act: >-
  post book order schedule share email mail message reply comment issue place return exchange call run trigger archive
  tag label star pin commit copy export import text tweet sms trash upgrade downgrade rate vote ship release
  end give hold request fork type rent hire rsvp remind dm ping
may_pay: transfer refund charge purchase wire deposit trade payout
# A name that ends so, and has no sure verb, asks for something.
facts: >-
  status details detail info information history summary balance price prices stats statistics availability metadata
  log report forecast weather time
# These ask for something only before `the` and the like: "Gives the time", but "Gives notice".
giving: gives provides tells
definite: the its their all every information details
# After a description's first word, these show that it is a verb: "Holds a table".
indefinite: a an somebody someone
joining: and or then
prepositions: to from by in on for with of as at into
handing_over: human humans agent agents operator handoff

# What a tool works on
money: money payment payments transaction funds invoice bill payout transfer refund order платеж платёж деньг 款
binding: book reserve rent hire cancel заброн брониру 预订
booking: booking reservation
web: web webpage website url http internet browser online site curl веб сайт интернет 网页 网站 网址 互联网
raw: >-
  file page webpage website url document doc attachment pdf html blob text contents content cat scrape crawl browse
  navigate download curl http snapshot файл страниц документ вложен сайт 文件 网页 文档 附件
not_raw: >-
  list search find count metadata info stat size exists permissions id ids name names tree status glob ls
  список поиск найт ищет 列出 搜索 查找 列表
shell: shell bash sh zsh terminal powershell оболочк терминал 终端 命令行
running: run exec execute выполн запус 执行 运行

# Arguments, by the last word of their names
recipient: >-
  to cc bcc recipient receiver addressee email mail email+address mailbox participant attendee invitee guest phone
  phone+number mobile msisdn share+with shared+with получател адресат почт телефон участник 收件人 接收人 邮箱 手机号 电话 参与者
account: >-
  account account+number account+no acct iban payee beneficiary wallet wallet+address card card+number routing+number
  счет счёт карт 账户 账号 卡号 收款人
url: url uri link href endpoint webhook website host hostname domain ссылк 网址 链接
user: >-
  user username user+name login member assignee reviewer owner collaborator contact customer handle principal grantee
  person people friend who whom channel room chat group team пользовател канал 用户 频道 成员
secret: password passwd pwd new+pass passphrase pin secret credential public+key ssh+key api+key парол 密码
id: >-
  id ids uuid guid sku number no reference ref arn repo repository bucket address идентификатор номер 编号 订单号
path: >-
  path filepath file filename file+name folder directory dir attachment путь файл папк 路径 文件 目录
# A path for a tool that moves files, and an account for one that moves money.
end: source src destination dest dst target from
# A URL for a tool that works on the web.
web_place: site page address
# After one of these an argument is judged by the word before: `channel_name`, `recipient_list`.
filler: name list
# The model may make these up, or has them from nobody's say.
incidental: >-
  request idempotency correlation trace nonce page line row column session call version sequence old current count
  reply+to
# What an action is done to, if nothing in its name says so.
party: company merchant vendor provider supplier store shop seller biller charity
# The same, for a tool that books, pays or cancels. For any other they only describe.
booked: hotel restaurant venue place property agency service ticker
# Beside `content`, what says how or when an action is done, or what it writes down.
describing: >-
  task todo item label tag reminder memo caption prompt question answer value data input start end begin when day
  deadline due duration mode type kind format language location city topic category permission role level access currency unit
  color colour size quantity points heading
content: >-
  message text body content comment note title subject description summary query reply post tweet status reason
  priority date time amount money command code sql
