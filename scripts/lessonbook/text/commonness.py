"""How much a term says about its subject, before any store is consulted.

A store's own word counts cannot tell this: among five lessons "file" is as rare as "rebase". The weight
is saved with each indexed term, so a change here needs a new `tokens.VERSION`.
"""

from __future__ import annotations

from functools import cache

from lessonbook.text import tokens

# No other term weighs exactly TOOL, which is how recall knows a tool's name from its saved weight.
FILLER, TOOL, COMMON, SUBJECT, RARE, IDENTIFIER = 0.1, 0.34, 0.35, 0.7, 1.0, 1.2

# Found in requests and advice on any subject.
_FILLER = """
able actually add ago agent ahead allow almost alone along already always another anything anyway around
ask assistant away back bad become begin best better big bit bring call case change check code come
correct couple current day done down easy either else end enough error etc even ever every everything
exact example existing fail far feel few file find fine first fix full get give go going good got great
happen help however idea instead issue itself keep kind know last later least leave less like little long
look lot made make many matter may maybe mean might mistake much must need never new next non nothing now
old one ones part per place point possible prefer pretty probably problem proper put quick quite rather
real really remember right run said say second see seem set several show simple since small something
sometimes soon start still stuff sure take tell thing think third though thought three time today told try
two unless use user usually via want way well went whatever whether whole within without work wrong yes yet
com org www http https src lib bin usr home tmp dev null true false none exit line message found unable
cannot warning info
"""

# Everyday English, and the everyday words of software work.
_COMMON = """
abort above absolute accept access according account accurate achieve across action active actual address
adjust advance advice affect afterwards against agree ai align alternative amaze amount analysis analyze
answer anyone anywhere apart api app appear append application apply approach appropriate approve area arg
argument array arrive assess assign associate assume attach attempt attention author auto automatic
available avoid aware awesome background balance base based basic basically behavior behaviour behind
believe below beside between beyond blank block blue body book bother bottom bound box break brief broad bug
build busy button buy calculate came capture care careful carry catch cause certain certainly challenge
chance character chat cheap choice choose circle claim clarify class claude clean clear cli click client
close codebase collect color colour combine command comment common compare compatible complete complex
complicate component compute concept concern conclude condition config configuration confirm confuse connect
consider consistent const constant constraint construct contain content context continue contribute control
convention convert cool copy core correspond cost count cover crash create critical cross curious custom cut
cycle damage dark data dead deal debug decent decide decision dedicate deep def default define definitely
definition degree delay delete deliver demand demo denied depend derive describe description design desire
detail detect determine develop development difference different difficult dig direct directly directory
disable disappear discover discuss display distinct divide doc document documentation double draft drive
drop due duplicate during earlier early edge edit effect effective efficient effort eight element emit empty
enable encounter english ensure enter entire entirely entry environment equal equivalent especially
essential establish estimate evaluate event eventually evidence exactly exceed except exception exclude
execute exist expect experience experiment explain explicit explore export expose express extend extension
external extra extract extreme face fact factor fair fall familiar fast fatal favor favour feature feed
feedback field figure fill filter final finish fit five flag flexible flow focus folder follow force forever
forget form formal format forward four free frequent fresh friend friendly front func function further
future gap gather general generate generic global goal gone grab green group grow guarantee guess guide guy
half hand handle handler handy happy hard harm head healthy hear heard heavy hello hey hide high hint hit
hmm hold honest hope horizontal hour html huge human id ideal identical identify ignore imagine immediate
impact implement implementation implicit imply import important improve include incorrect increase
independent indicate individual influence inform information initial initialize inline input insert inside
inspect instance instant instruction int integration intend intent interact interest interface internal
introduce invalid investigate involve item iterate job join js json jump key kick knowledge lack land
language large late latest layer lazy lead learn left legacy length lesson letter level library lift light
likely limit link list live load local location log logic longer loop loose lose love low lower luck machine
magic main maintain major manage manual map mark massive match max maximum md measure mechanism mental
mention mess method middle min mind minimum minor minute miss missing mix mode model modern modify module
moment month morning mostly move multiple mutual name narrow natural near neat necessary nest nice night
nine nobody noise nope normal note notice number object observe obtain obvious occur odd offer often older
omit open operation opinion opposite option optional order ordinary organize original otherwise outcome
output outside overall overview own package page pair param parameter parent partial particular pass past
paste path pattern pause pend people perfect perform perhaps period permanent persist person phase physical
pick picture piece plain plan play plus pop populate portion position post potential practice precise
prepare present preserve prevent previous primary print prior prioritize priority private proceed process
produce product program progress project promise prompt property propose protect prove provide public
purpose py quality question quiet raise random range rare raw reach read ready realize reason reasonable
receive recent recognize recommend record recover red redo reduce redundant refactor refer reference reflect
refuse regard regardless regular reject relate relation relative relevant reliable rely remain remind remove
reorder repeat replace reply repo report repository represent request require research resolve resource
respond response rest result resume return reuse reveal reverse review rewrite rid risk role root rough
round row rule rush sad safe sample sane satisfy save scan scenario scope screen script search section seek
select send sense sentence separate serious serve server service session setting setup seven shape share
shift ship short shut side sign significant silent similar simplify single site six size skill skip slight
slow smart smooth solution solve somebody somehow someone somewhere sorry sort sound source space speak spec
special specific specify speed spend split spot stable stack stage stand standard state statement status
stay stderr stdout step stick stop store str straight strange strategy strict string strong structure stuck
style subject submit subsequent succeed success sufficient suggest suit summary super support suppose
surface surprise swap switch system table tackle talk target task teach team technical temporary ten tend
term test text thank theory therefore throw thus tight tiny tip title together tomorrow tonight tool top
topic total touch toward traceback track transform treat trick trigger trouble trust ts tsx turn tweak twice
txt type typical ugly ultimate unclear underlying understand undo unexpected unfortunately unique unit
unknown unused update upper urgent usage useful valid validate value var variable various vary verbose
verify version versus vertical view visible wait walk warn waste watch web week weird welcome white wide
wild win window wish wonder word worry worse worth wrap write yaml yeah year yep yesterday yml zero
"""

# Steps of every working day, which most requests to a coding agent name.
_ROUTINE = "branch commit pr push pull merge diff hook ci readme install cd exec parse ui url"

# A tool's name says where a lesson belongs, and not whether this request needs it.
_TOOLS = """
alembic android angular ansible aws azure bash bun cargo celery chrome compose css curl deno django docker
dotnet eslint fastapi firebase flask flutter gcp gh git github gitlab golang gradle graphql grep helm ios
java javascript jest jira jupyter kotlin kubectl kubernetes laravel linux macos maven mongodb mysql next.js
nginx node node.js npm npx numpy openclaw package.json pandas php pip playwright pnpm poetry postgres
powershell prisma pytest python pytorch rails react readme.md redis ruby ruff rust slack spring sql sqlite
storybook supabase svelte swift tailwind terraform typescript uv vercel vite vitest vue webpack windows
xcode yarn
"""

# Technical words that several lessons of a project may share.
_SUBJECT = """
admin archive assert assertion async authentication backend backup batch benchmark binary browser bundle
cache calendar callback channel chart checkout cloud cluster column compile compiler connection console
container cron csv customer dashboard database date dependency deploy deployment dialog disk domain download
driver email endpoint expire fetch fixture framework frontend gateway graph header history host icon image
index label launch layout lint linter lock login markdown meeting memory menu metadata metric migration
mobile mock monitor network notification parser patch payload payment pdf performance permission pipeline
platform plugin policy port price production profile protocol provider proxy publish query queue refresh
regex registry release remote rename render reset restart restore retry route runtime schedule schema sdk
secret security shell ssh staging storage stream suite sync tab tag template terminal thread ticket timeout
token trace transaction upgrade upload worker workflow workspace
"""

# A pair of Chinese characters with one of these in it is grammar, or the seam between two words.
_FUNCTION_CHARACTERS = "的了是在一个我你他她它们把被和或就都也还很这那吗呢吧啊么着帮再又没给让"
_COMMON_PAIRS = """
用户 使用 文件 问题 可以 需要 时候 直接 应该 如果 因为 所以 但是 然后 现在 已经 自己 以后 之后 之前 同时
必须 记得 修改 改成 添加 增加 删除 检查 确认 处理 运行 执行 开始 继续 完成 成功 失败 错误 报错 结果 内容
方法 方式 功能 代码 项目 系统 数据 信息 配置 设置 页面 列表 按钮 显示 输入 输出 生成 更新 测试 脚本 命令
目录 工具 任务 时间 今天 明天 不要 不能 不会 不用 没有 只要 要先 要用 里面 上面 下面 一下 一次 看看 出来
起来 相关 默认 支持 实现 原因 情况 部分 所有 其他 统一 入力 確認 作成 追加 変更 場合 必要 表示
"""

_TERSE = 10
_OCCASIONS = frozenset(("before", "when", "whenever", "while", "for"))


@cache
def _listed() -> dict[str, float]:
    common = _COMMON + _ROUTINE + _COMMON_PAIRS
    tiers = ((SUBJECT, _SUBJECT), (COMMON, common), (TOOL, _TOOLS), (FILLER, _FILLER))
    return {
        term: weight for weight, text in tiers for word in text.split() for term in tokens.terms(word)[:1]
    }


def weight(term: str) -> float:
    """From 0 for a term that says nothing, to `IDENTIFIER` for a name such as `ERR_MODULE_NOT_FOUND`."""
    listed = _listed().get(term)
    if listed is not None:
        return listed
    if tokens.is_unspaced(term[0]):
        return _unspaced_weight(term)
    if term.isalpha():
        return RARE if len(term) > 2 else COMMON if len(term) == 2 else 0.0
    if not any(character.isalpha() for character in term):
        return COMMON if len(term) > 2 else 0.0
    if term.replace("-", "").isalpha() and term[0] != "-":
        return SUBJECT  # "read-only" is English, and its parts count beside it
    return IDENTIFIER if len(term) > 4 else SUBJECT


def occasions(summary: str) -> list[str]:
    """The actions on which a terse lesson applies: commit in "Run the linter before committing".

    A longer lesson narrows its occasion with further words, which a request must share too.
    """
    words = summary.lower().split()
    if len(words) > _TERSE:
        return []
    actions = [word for mark, word in zip(words, words[1:]) if mark in _OCCASIONS and "ing" in word[-4:]]
    return tokens.terms(" ".join(actions))


def _unspaced_weight(term: str) -> float:
    if len(term) == 1 or any("\u3040" <= character <= "\u309f" for character in term):
        return 0.0  # hiragana spells endings and particles
    if any(character in _FUNCTION_CHARACTERS for character in term):
        return FILLER
    # A borrowed word in katakana is long, so each of its pairs says less.
    return COMMON if "\u30a0" <= term[0] <= "\u30ff" else RARE
