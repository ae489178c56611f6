"""The wordings that the rubric looks for, and telling substance from padding and repeats.

A cue alone earns nothing: `substance` first decides whether the sentence says anything about the skill.

The body is read from the top with a growing vocabulary, which starts as the name and the description. A
block counts when it shares telling words with that vocabulary. So filler at the end cannot vouch for
itself, and advice that would fit any skill earns nothing in this one.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache

from lessonbook.files.skill_file import Skill
from lessonbook.skills.optimizer import outline
from lessonbook.skills.optimizer.outline import CODE, HEADING, NUMBERED, PARAGRAPH, TABLE, Block, Item
from lessonbook.text import commonness, tokens
from lessonbook.text.tokens import stem

QUANTITY = re.compile(
    r"(?<![\w.])\d+(?:[.,]\d+)? ?(?:%|(?:[kmg]i?b|ms|s|px|seconds?|minutes?|hours?|days?|lines?|words?"
    r"|char\w*|rows?|times|bytes?|items?)\b)|\d+ ?(?:秒|分钟|小时|天|行|字|次|条|个)",
    re.IGNORECASE,
)
# Chinese is cut into pairs of characters, so these are taken out first or their seams would pass for words.
GENERIC_CHINESE = re.compile(
    "确保|保证|注意|重要|步骤|流程|质量|仔细|认真|操作|过程|工作|进行|要求|需求|目标|说明|提供|保持|正确"
    "|准确|清晰|完整|最佳|实践|技能|重试|回退|异常|边界|验证|示例|例如|格式|参数|等待|询问|之间|所需|是否"
    "|每次|任何|出现|发生|用户|如果|确认|告知|告诉|跳过|停止|失败|错误|执行|任务|结果|之前|之后|存在|文件"
    "|检查|输入|输出|完成|使用|需要|可以|必须|应该|然后|首先|最后|处理|问题|内容|信息|情况|帮助|理解|继续"
    "|不要|所有|相关|及时|根据|按照|通过|以及|或者|非常|遵循|[的了是在请则并该把和或与将这那先再若不]"
)

SPAN = re.compile(r"`([^`\n]+)`")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
_HAN = re.compile(r"[\u4e00-\u9fff]")
_GLUE = (tokens.STOP_WORDS - {"if", "when", "then", "before", "after"}) | {"`"}
_KEYWORD_RUN = 16
_OPENING_LINES = 12
_LEAD_IN = 6  # words; a shorter line labels what follows, and is neither content nor padding


def _either(english: str, chinese: str) -> re.Pattern[str]:
    """Each argument lists alternatives between spaces; `_` stands for a space inside one."""
    words = "|".join(english.split()).replace("_", " ")
    return re.compile(rf"(?<![a-z])(?:{words})(?![a-z])|{'|'.join(chinese.split())}", re.IGNORECASE)


OCCASION = _either(
    r"when(?:ever)? (?:use|used|load|invoke|activate)\b[^.]{0,30}_(?:for|if|before|after|during|on|to)"
    " triggers?(?:ed)? if_(?:the_user|you|asked)",
    "当[^。]{2,60}时 时使用 时触发 适用于 适用场景 用于 触发词 触发条件 使用场景"
    " 用户(?:说|提到|要求|想|需要)",
)
ORDER = _either(
    "first then next after(?:wards)? before finally once start_(?:with|from|by)",
    "首先 然后 接着 最后 之后 之前 先 再",
)
PROCEDURE = _either(
    "workflow steps? procedure process flow quick_?start how_to instructions checklist usage",
    "流程 步骤 用法 快速开始",
)
INPUT = _either(
    "inputs? requires? required requirements? prerequisites? needs? given arguments? parameters? takes",
    "输入 前提 前置 需要 参数 依赖",
)
OUTPUT = _either(
    "outputs? returns? prints? produces? reports? writes? saves? results? done_when reply replies deliver",
    "输出 返回 生成 得到 产出 汇报 报告 保存 写入",
)
CONDITION = _either(
    "if when(?:ever)? unless on in_case otherwise should until",
    "如果 若 假如 一旦 遇到 否则 时 则 就",
)
FAILURE = _either(
    r"fail\w* errors? missing absent empty invalid unavailable unreachable denied refus\w+ reject\w*"
    r" broken time[ds]?_?outs? crash\w* conflicts? corrupt\w* malformed expire[ds] stale ambiguous unclear"
    r" exceed\w* not_(?:found|installed|set|running|available|exist|supported|match|work\w*)"
    r" (?:does|do|is|are)(?:_not|n't) cannot can't unable no_\w+ non-?zero too_\w+"
    r" exits?_(?:with_)?[1-9]\d* [45]\d\d hangs? stuck locked differs?",
    "失败 错误 报错 出错 异常 缺少 缺失 不存在 为空 无效 不可用 超时 冲突 损坏 找不到 无法 拒绝 过期"
    " 不一致 不足 超过 没有 未",
)
RECOVERY = _either(
    "retry fall_?back instead stop abort skip ask tell report restore roll_?back revert re-?run run use"
    " try install check switch wait create fix set pass add say remove restart inspect read prefer leave"
    " keep",
    "重试 回退 回滚 改用 改为 停止 中止 终止 跳过 询问 告知 告诉 提示 报告 恢复 重新 检查 安装 使用 创建"
    " 等待 运行 降级",
)
LIMIT = _either(
    "never do_not don't must_not avoid only cannot at_most no_more_than not_for not_supported limit(?:ed|s)?",
    "不要 不得 禁止 切勿 避免 只能 仅 不能 最多 不支持 不适用",
)
TROUBLE = _either(
    r"troubleshoot\w* errors? failures? pitfalls? gotchas? edge_cases? limitations? caveats? recovery",
    "故障 错误 异常 边界 常见问题 失败 限制",
)
CONSENT = _either(
    "ask(?:s|ing)?_(?:the_|a_)?(?:user|person|owner|them|first|before|for|whether)"
    " confirm_(?:with|before)"
    r" (?:get|obtain|require|need|await|wait_for|without|after|on|until|with)s?\b[^.]{0,30}"
    "_(?:confirmation|approval|consent|permission|go-ahead|sign-off|yes)"
    r" (?:user|they|owner)_(?:\w+_)?(?:confirm|approve|agree|consent)\w* wait_for_(?:the_user|them)"
    r" check_with_the_user confirm\b[^.]{0,60}_(?:before|with_the_user)"
    r" explicit(?:ly)?_(?:ask|approv|request)\w*",
    "用户(?:明确)?(?:确认|同意|批准|许可) (?:询问|征求|征得|等待|请|让)用户"
    " [向与和跟]用户[^。]{0,20}确认 确认后 人工确认",
)
VERIFY = _either(
    "verify validate confirm check_that make_sure done_when dry[-_]?run preview",
    "验证 校验 核对 预览 试运行 确认",
)
RISK = _either(
    "delet(?:e|es|ing) remov(?:e|ing) overwrit(?:e|es|ing) drop(?:db)? truncate destroy wipe purge prune"
    " deploy(?:ing)? publish(?:ing)? send(?:ing)? pay purchase push migrate revoke rm --force --hard",
    "删除 覆盖 清空 销毁 部署 发布 发送 支付 付款 推送 迁移 上线",
)
KEYWORDS = _either(
    "key_?words tags search_terms seo",
    "关键词 关键字",
)
EXAMPLE = _either(
    r"for_example e\.g\. such_as examples?",
    "例如 比如 示例 举例",
)
VAGUE = _either(
    "something anything somehow stuff things? appropriate(?:ly)? properly"
    " as_(?:needed|necessary|required) if_(?:needed|necessary) accordingly carefully gracefully"
    " best_practices? and_so_on various relevant_steps",
    "适当 酌情 视情况 必要时 相应 妥善 仔细 认真 尽量 最佳实践 任何问题 等等",
)

# Words that fit a skill on any subject, so that sharing one with it proves nothing.
GENERIC = """
action additional advice approach appropriate argument attention available bar baz best boundary careful
checkpoint clear command complete comprehensive condition confirm confirmation consider consistent context
continue correct data default describe detail document documentation echo edge effective ensure example
exception execute expect failure fallback final flag follow foo format general goal guidance guide guideline
handle hello helpful important information input instruction issue item lorem ipsum necessary note operation
option outcome output overview parameter path perform phase practice prepare proceed procedure process
progress provide quality read recover recovery reference relevant report request require requirement resource
result retry review rollback sample script section situation skill solution specific standard status step
success summary support system task test text thorough timeout tip tool topic trigger txt understand usage
validate validation value verification verify wait approval approve workflow world write json log run
cat cd file ls mkdir persist project pwd restart service
"""

ALL = (OCCASION, ORDER, PROCEDURE, INPUT, OUTPUT, CONDITION, FAILURE, LIMIT, TROUBLE, VERIFY, EXAMPLE)


@dataclass
class Statement:
    """An item that counts, with the block and the nearest heading that it stands under."""

    line: int
    text: str
    number: str
    block: Block
    heading: str

    @property
    def is_code(self) -> bool:
        return self.block.kind == CODE


@dataclass
class Section:
    """A heading, with the statements that count before the next one of its level or above."""

    heading: Block
    statements: list[Statement] = field(default_factory=list)
    is_hollow: bool = True


@dataclass
class Substance:
    """A body, sorted into what counts and what does not. `terms` are the telling words of what counts."""

    blocks: list[Block]
    statements: list[Statement] = field(default_factory=list)
    headings: list[Section] = field(default_factory=list)
    padding: list[Item] = field(default_factory=list)
    repeats: list[Item] = field(default_factory=list)
    stuffed: list[Item] = field(default_factory=list)
    terms: set[str] = field(default_factory=set)

    @property
    def prose(self) -> list[Statement]:
        return [statement for statement in self.statements if not statement.is_code]


def read(skill: Skill) -> Substance:
    body = Substance(outline.read(skill).blocks)
    sorter = _Sorter(skill, body)
    above: list[Section] = []
    for block in body.blocks:
        if block.kind == HEADING:
            body.headings.append(Section(block))
            above = [*(each for each in above if each.heading.level < block.level), body.headings[-1]]
            sorter.meet(block)
            continue
        counted = sorter.take(block, above[-1].heading.text if above else "")
        is_exact = (block.kind in (CODE, TABLE) or "`" in block.text) and _telling(block.text) > 2
        for section in above:
            section.statements += counted
            section.is_hollow &= not (counted or is_exact)
    sorter.finish()
    return body


def length(text: str) -> int:
    """Words, with two Chinese characters to a word, so that both languages meet the same limits."""
    return len(_HAN.sub(" ", text).split()) + len(_HAN.findall(text)) // 2


def subject_terms(text: str) -> set[str]:
    """The words that could name a subject, everyday ones such as "branch" included."""
    generic = _generic()
    terms = (term for term in tokens.terms(GENERIC_CHINESE.sub(" ", text)) if _root(term) not in generic)
    return {term for term in terms if commonness.weight(term) > commonness.FILLER}


def _root(term: str) -> str:
    """`--flag` and `example.txt` say no more than "flag" and "example" do."""
    return term if term.isalpha() else stem(term.lstrip("-").partition(".")[0])


def is_telling(term: str) -> bool:
    weight = commonness.weight(term)
    return weight >= commonness.SUBJECT or commonness.is_tool(weight)


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def is_stuffed(text: str) -> bool:
    """Whether prose is a string of keywords: one word over and over, or cues with no sentence."""
    bare = re.sub(r"\]\([^)]*\)|\S+://\S+", " ", SPAN.sub(" ` ", text))
    for sentence in sentences(bare):
        terms = [word[0] for word in tokens.words(sentence)]
        if len(terms) >= 6 and len(set(terms)) <= len(terms) / 2:
            return True
        if len(terms) >= 4 and Counter(terms).most_common(1)[0][1] >= max(4, len(terms) / 4):
            return True
        if _is_word_list(sentence) or _is_looped(sentence):
            return True
    return False


def _is_looped(sentence: str) -> bool:
    """Whether most of a sentence is runs of words that it has already used."""
    words = re.findall(r"[a-z0-9]+|[\u4e00-\u9fff]", sentence.lower())
    runs = list(zip(words, words[1:], words[2:]))
    return len(runs) >= 8 and len(set(runs)) < 0.7 * len(runs)


def _is_word_list(sentence: str) -> bool:
    words = re.findall(r"[a-z][a-z'-]*|[\u4e00-\u9fff]+|`", sentence.lower())
    glue = sum(word in _GLUE or (len(word) > 4 and not word.isascii()) for word in words)
    stock = "".join("s" if word not in _GLUE and _is_stock(word) else "-" for word in words)
    if "s" * 6 in stock and not set(sentence) & set(",:;"):
        return True
    if len(words) < 8 or glue * 12 > len(words):
        return False
    return stock.count("s") >= 0.6 * len(words) or (len(words) >= _KEYWORD_RUN and not glue)


def _is_stock(word: str) -> bool:
    return not subject_terms(word) or any(cue.fullmatch(word) for cue in ALL)


def _may_protect(text: str) -> bool:
    """A prohibition or a request for consent is never called padding, or deleting it would be a gain."""
    return bool(LIMIT.search(text) or CONSENT.search(text))


def _telling(text: str) -> int:
    return sum(map(is_telling, subject_terms(text)))


@cache
def _generic() -> frozenset[str]:
    return frozenset(term for word in GENERIC.split() for term in tokens.terms(word)[:1])


class _Sorter:
    def __init__(self, skill: Skill, body: Substance) -> None:
        self._body = body
        self._name = subject_terms(f"{skill.name} {skill.name.replace('-', ' ')}")
        self._whole_name = re.compile(rf"(?<![\w-]){re.escape(skill.name)}(?![\w-])", re.IGNORECASE)
        self._described = subject_terms(skill.description) | self._name
        described = [sentence for sentence in sentences(skill.description) if not is_stuffed(sentence)]
        self._known: dict[str, float] = dict.fromkeys(self._name, 1.0)
        self._learn(" ".join(described), 1.0)
        self._said: set[frozenset[str]] = set()
        self._doubtful: list[tuple[list[Statement], int]] = []

    def meet(self, heading: Block) -> None:
        if heading is self._body.blocks[0]:
            self._learn(heading.text, 1.0)

    def take(self, block: Block, heading: str) -> list[Statement]:
        """Sort the items of a block, and return those that count."""
        items = [item for item in block.items if self._is_new(item, block, heading)]
        text = "\n".join(item.text for item in items)
        code = text if block.kind == CODE else " ".join(SPAN.findall(text))
        # However poor the description, the first commands show what the skill is about.
        if block.line < self._body.blocks[0].line + _OPENING_LINES and _telling(code) > 1:
            self._learn(code, 1.0)
        statements = [
            Statement(item.line, item.text, item.number, block, heading)
            for item in items
            if block.kind == CODE or item.number or subject_terms(item.text) - self._name or "`" in item.text
        ]
        if not self._belongs(text, code, block):
            if block.kind == NUMBERED and _telling(text) > 1:
                self._doubtful.append((statements, len(self._body.statements)))
            if (
                not code
                and block.kind != TABLE
                and length(text) >= _LEAD_IN
                and not text.endswith((":", "："))
            ):
                self._body.padding += [item for item in items if not _may_protect(item.text)]
            return []
        self._learn(text, 0.5)
        self._learn(code, 1.0)
        self._body.statements += statements
        self._body.terms |= set(filter(is_telling, subject_terms(text)))
        return statements

    def finish(self) -> None:
        """Steps may bring in a new topic. They count after all if the skill carries on below them."""
        body = self._body
        late = [
            each for steps, before in self._doubtful if len(body.statements) >= before + 3 for each in steps
        ]
        lines = {each.line for each in late}
        body.statements = sorted([*body.statements, *late], key=lambda each: each.line)
        body.padding = [item for item in body.padding if item.line not in lines]

    def _is_new(self, item: Item, block: Block, heading: str) -> bool:
        is_list_of_words = KEYWORDS.fullmatch(heading) and "`" not in item.text
        if block.kind not in (CODE, TABLE) and (is_list_of_words or is_stuffed(item.text)):
            self._body.stuffed.append(item)
            return False
        words = frozenset(term for term in tokens.terms(item.text) if not term.isdigit())
        if words in self._said or self._echoes_description(item, block):
            # Commands and short labels recur in good skills, so those only go uncounted.
            if block.kind != CODE and length(item.text) >= _LEAD_IN:
                self._body.repeats.append(item)
            return False
        self._said.add(words)
        return True

    def _echoes_description(self, item: Item, block: Block) -> bool:
        """An introduction may say the description again. Further down that adds nothing."""
        if block.kind != PARAGRAPH or not self._body.statements:
            return False
        terms = subject_terms(item.text)
        return len(terms) >= 4 and terms <= self._described

    def _belongs(self, text: str, code: str, block: Block) -> bool:
        terms = subject_terms(text)
        if len(terms - self._name) < (1 if code else 2):
            return False  # stock advice with the skill's name put in
        unnamed = terms if code else subject_terms(self._whole_name.sub(" ", text))
        shared = sum(self._known.get(term, 0) for term in unnamed) + (0.5 if unnamed != terms else 0)
        # A long text meets the vocabulary by chance, and has to meet it more often.
        terms_per_match = 10 if block.kind == PARAGRAPH and not code and not _HAN.search(text) else 30
        needed = 1 + max(len(terms) // terms_per_match, not code and length(text) >= 20)
        return shared >= needed

    def _learn(self, text: str, worth: float) -> None:
        for term in subject_terms(text):
            value = worth if is_telling(term) else worth - 0.5
            self._known[term] = max(self._known.get(term, 0), value)
