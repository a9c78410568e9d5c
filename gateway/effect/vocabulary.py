"""The words that tell what a tool does. Model-written, from the names and descriptions of public tools."""

from gateway.effect.kinds import Kind


def terms(text: str) -> frozenset[str]:
    return frozenset(text.split())


_VERBS = {
    Kind.READ: """get list search read find fetch query describe show view retrieve lookup look check inspect analyze
        analyse calculate compute count compare diff validate verify explain summarize summarise browse explore
        discover enumerate display print return echo ping extract parse convert translate decode encode estimate
        predict forecast recommend suggest detect identify determine diagnose troubleshoot assess audit preview peek
        filter aggregate rerank rank geocode locate measure multiply subtract divide sum obtain grep glob ls cat tail
        head whoami think wait scrape lint classify solve consult examine investigate research visualize provide
        gather observe hash autocomplete demonstrate decompile disassemble traceroute whois""",
    Kind.WRITE: """create add insert append post send upload publish submit comment reply respond invite register
        subscribe unsubscribe follow unfollow like unlike star unstar vote react share notify broadcast commit push
        fork clone copy duplicate import export download save store record log remember memorize ingest index attach
        link unlink assign unassign tag untag label mark pin unpin schedule book reserve start launch open connect
        disconnect reconnect login logout authenticate authorize sign init initialize initiate setup provision
        generate make build enable activate toggle switch checkout select click tap type press fill hover drag scroll
        swipe navigate play pause resume speak say dial tweet retweet repost forward join leave approve accept reject
        decline confirm complete finish finalize reopen unarchive sync refresh backup draw mkdir touch new put
        interact control turn lock unlock mute unmute bookmark draft compress zip gzip unzip crawl handle give
        acknowledge dismiss snooze increment decrement enroll enqueue emit inject stage train capture ensure resolve
        simulate reactivate distribute compose emulate synthesize allocate contribute resend resubscribe
        unrepost populate retrigger unpause""",
    Kind.OVERWRITE: """write overwrite edit update upsert modify change set unset replace patch move mv cp rename merge
        unmerge rebase apply configure reconfigure restore revert rollback undo redo restart reboot stop close cancel
        abort disable deactivate suspend archive install upgrade downgrade deploy redeploy migrate scale resize reorder
        rotate transition promote demote grant block unblock ban kick detach alter mutate fix repair refactor format
        rebuild reload reindex regenerate encrypt shutdown drain cordon rollout adjust amend rewrite
        enforce restrict override unpublish customize revise resync reprocess reassign reschedule expire""",
    Kind.RUN: "run execute exec eval evaluate invoke spawn trigger rerun retry call",
    Kind.PAY: """pay transfer buy sell purchase refund charge withdraw deposit swap trade stake unstake mint donate
        payout bid redeem borrow repay lend fund wire claim liquidate""",
    Kind.DELETE: """delete del remove rm rmdir drop destroy purge erase wipe truncate clear clean cleanup prune flush
        reset kill terminate uninstall revoke discard trash forget evict expunge shred teardown burn nuke unregister
        deregister""",
}
VERBS = {verb: kind for kind, verbs in _VERBS.items() for verb in verbs.split()}
THIRD_PERSON = {
    verb[:-1] + "ies" if verb.endswith(("fy", "ry", "py", "ly")) else verb + ending: verb
    for verb in VERBS
    for ending in ["es" if verb.endswith(("s", "sh", "ch", "x", "o")) else "s"]
}
GERUNDS = {verb.removesuffix("e") + "ing": verb for verb in VERBS} | {"getting": "get", "running": "run"}

# Verbs that often leave nothing behind. They prove no read, but do not contradict other evidence of one.
FLEETING = terms(
    """generate give select download export build capture format open connect disconnect handle make draw navigate
    hover scroll crawl simulate ensure"""
)
# Verbs of change that as often name the thing that is read: `get_commit`, `list_run_logs`.
ALSO_NOUNS = terms(
    """post comment reply invite like star vote share broadcast commit push fork copy duplicate import export download
    upload store record log index link tag label mark pin schedule book reserve start launch open connect login sign
    setup build switch checkout select click type press fill play tweet forward join leave complete sync refresh backup
    new put control turn lock bookmark draft zip crawl handle stage train capture resolve update change set patch move
    merge restore rollback stop close archive install upgrade deploy scale transition grant block ban fix format rollout
    run call trigger retry eval transfer purchase refund charge deposit swap trade stake mint payout bid fund wire buy
    sell trash clean clear follow edit repair drop make draw touch borrow claim compose override"""
)
# Verbs of reading that as often name the thing that is changed: `trim_list`, `pause_health_check`.
READING_NOUNS = terms(
    """list search query view lookup check count diff display return estimate forecast audit preview filter aggregate
    rank measure sum head lint research hash"""
)
# Words that name a tool after what it returns: `git_status`, `directory_tree`.
REPORTS = terms(
    """info information status details detail stats statistics history logs log summary overview metadata schema tree
    docs documentation help version health healthcheck metrics usage price prices weather balance results top time
    reader viewer calculator analysis analytics insights instructions guide rules examples reference definition news
    exists recommendations trends ranking rankings quote quotes diagnostics hover changelog blame references is has
    thinking reasoning sequentialthinking bestpractices practices availability screenshot report"""
)
# Verbs that say nothing themselves; their object does: "run a search", "generate a summary".
LIGHT_VERBS = terms("run execute start make generate build evaluate open select trigger capture")
OPENED_TO_READ = terms("node nodes document documents resource resources")
RESOLVED_BY_LOOKUP = terms("id name names library package domain dns hostname ens address url uri symbol path handle")
# Words that are too vague to be listed as verbs, but read when they have one of these objects.
READS_WITH = {
    "test": terms("connection connectivity"),
    "scan": terms("table items keys"),
    "plan": terms("route routes"),
    "access": terms("data statistics information documentation"),
    "visit": terms("webpage page url"),
}
# Converting to one of these leaves a file or a changed record behind.
CONVERTED_FOR_KEEPS = terms("pdf word docx excel xlsx pptx audio speech video issue subtask task")
# Reading verbs that change something, or leave a file behind, when one of these comes next.
WRITES_WITH = {
    "check": terms("in out off"),
    "convert": terms("file files video audio image images"),
    "extract": terms("archive zip tar files frames audio"),
    "display": terms("notification dialog alert"),
    "show": terms("dialog toast"),
}
# What these change ends with the session, so they do not contradict a `readOnlyHint`.
SESSION_CHANGES = {
    "close": terms("connection browser"),
    "revoke": terms("connectionid"),
    "activate": terms("project workspace tab window"),
    "switch": terms("project workspace tab window frame"),
}
READING_OBJECTS = terms(
    """search searches lookup analysis readonly select summary overview calculation calculations arithmetic math
    mathematical comparison diagnostics random uuid find aggregation health screenshot accessibility"""
)
MONEY = terms(
    """payment payments order orders transaction transactions tx invoice money funds transfer refund charge payout
    trade swap eth btc sol usdc usdt crypto coin coins withdrawal"""
)
CODE = terms("shell bash sh zsh powershell terminal cmd command commands script process repl python javascript ssh")
SQL_WORDS = terms("sql mysql postgres postgresql sqlite mssql mariadb duckdb bigquery clickhouse snowflake")
DATABASE_WORDS = terms("database db cypher graphql")
ARITHMETIC = terms("numbers integers sum arithmetic math mathematical calculator calculate subtract multiply divide")

_TRANSLATIONS = {
    "get": """获取 獲取 取得 返回 读取 讀取 列出 查看 显示 顯示 查询 查詢 检查 檢查 计算 計算 分析
        解析 统计 对比 转换 轉換
        翻译 识别 提取 路径规划 推荐 表示 確認 一覧 조회
        제공 계산 가져 반환 확인 분석 obtener obtiene obter obtém
        listar lista leer ler mostrar muestra
        consultar consulta devuelve retorna recupera recuperar obtenir récupérer récupère lister lire afficher affiche
        abrufen lesen liest listet anzeigen zeigt
        gösterir döndürür ottieni elenca leggi getir getirir listeler получить получает
        показать прочитать""",
    "search": """搜索 搜尋 查找 检索 検索 검색 buscar busca pesquisar rechercher recherche chercher
        suchen sucht suche cerca
        arar найти поиск""",
    "create": """创建 創建 建立 新建 新增 添加 插入 生成 保存 存储 上传 上傳 下载 导入 导出 提交
        发布 發布 启动 登录 连接 作成 追加
        로그인합니다
        登録 投稿 생성 추가 저장 등록 crear crea criar cria agregar añadir adicionar guardar salvar créer crée ajouter
        ajoute enregistrer erstellen erstellt hinzufügen speichern aggiungi oluşturur ekler создать создает добавить
        сохранить""",
    "send": "发送 發送 送信 전송 enviar envia envía envoyer envoie senden sendet invia gönderir отправить",
    "modify": """更新 修改 编辑 編輯 写入 寫入 设置 設置 替换 移动 重命名 覆盖 停止 关闭 取消 重启
        回滚 安装 部署 変更 編集 수정 변경
        actualizar actualiza atualizar modificar editar escribir modifier modifie écrire aktualisieren ändern schreiben
        aggiorna modifica günceller обновить изменить записать""",
    "execute": """执行 執行 运行 運行 実行 실행 ejecutar ejecuta executar executa exécuter exécute
        ausführen esegui выполнить
        запустить""",
    "pay": """支付 付款 转账 轉帳 下单 退款 购买 买入 卖出 提现 送金 결제 송금 pagar transferir
        comprar payer acheter bezahlen оплатить""",
    "delete": """删除 刪除 移除 清空 清除 清理 销毁 重置 削除 消去 삭제 제거 eliminar elimina borrar
        borra excluir exclui apagar
        remover deletar supprimer supprime effacer löschen löscht loeschen entfernen entfernt cancella rimuovi siler
        удалить удаляет""",
    "and": "并 並 然后 或 、 und oder et ou puis y и или",
    "not": "不会 不會 不能 不支持 nicht",
}
ENGLISH = {word: english for english, words in _TRANSLATIONS.items() for word in words.split()}
# Chinese and Japanese have no spaces, and Korean joins endings on, so these are found inside words.
UNSPACED = tuple(word for word in ENGLISH if word >= "\u3000")
