"""How people correct an agent, or lay down a rule, in Chinese.

There are no spaces to find words by, so cues are substrings, and the longer words that merely contain one
(特别 holds 别, 不对称 holds 不对) are blanked first. `^` and `$` are the two ends of a clause.
"""

from __future__ import annotations

from lessonbook.detect import cues

_SIMPLIFIED = str.maketrans(
    "對錯別這個們說過後總遠記請該應為麼麽嗎還沒問題給寫遠歡習慣專項統規範約務須許準銷滾復誰讓樣題從現開遍複雜囉報裡壞謝關係僅優認時暫刪經訴調動來換",
    "对错别这个们说过后总远记请该应为么么吗还没问题给写远欢习惯专项统规范约务须许准销滚复谁让样题从现开遍复杂啰报里坏谢关系仅优认时暂删经诉调动来换",
)
_HARMLESS = (
    "没问题", "没有问题", "没关系", "没错", "不错", "不客气", "不用谢", "不用了", "不用担心", "不用管",
    "不用急", "不要紧", "别担心", "别急", "别客气", "不对称", "不对外", "不对齐", "不对等", "特别", "分别",
    "区别", "类别", "级别", "识别", "性别", "个别", "差别", "告别", "辨别", "别的", "别人", "别名", "别处",
    "不好意思", "不是很确定", "不是很懂", "不是很清楚", "不是问题", "不是你的错", "哪里不对", "哪里错了",
    "出错了", "报错了", "差不多", "要不然", "不仅", "不行的话", "不行就", "实在不行", "以后再", "以后可能",
    "以后有", "下次再", "下次见", "记住密码", "记住我$", "记住登录", "我记得", "不记得", "还记得",
    "不应该有问题", "不知道", "下次会", "下次的", "以后的",
    "太好了", "太棒", "太感谢", "太厉害", "太赞", "太强", "不太懂", "不太清楚", "不太确定", "不太明白",
    "不太了解", "差不太", "不太会", "不太熟",
    "应该没", "应该可以", "应该是好", "怎么样",
)  # fmt: skip
_QUESTION_WORDS = (
    "是不是", "对不对", "要不要", "能不能", "可不可以", "行不行", "有没有", "会不会", "该不该", "用不用",
    "好不好", "是否", "为什么", "为啥", "怎么", "如何", "吗$", "么$", "呢$", "哪个", "哪些",
)  # fmt: skip
_CONDITIONS = ("^如果", "^假如", "^要是", "^若", "^万一", "^假设")
_SUPPOSING = (*_CONDITIONS, "^当", "^检查", "^看看", "^确认")
_OPENING_NOISE = (
    "嗯",
    "哦",
    "啊",
    "呃",
    "额",
    "那个",
    "另外",
    "还有",
    "对了",
    "而且",
    "请你",
    "请",
    "麻烦",
    "好的",
)
_PHRASES = cues.table({
    cues.CONTENT:
        "就这样|这样就行|这样就好|这样可以|挺好|可以了|你是对的|你说得对|你说的对|我错了|我搞错|我弄错"
        "|我看错|我记错|继续吧|^继续",
    cues.VERDICT:
        "不对|错了|是错的|不正确|不是这样|不是这个|不是那个|不是这么|不是我要|不是我想|不是我的意思|搞反"
        "|弄反|写反|反了$|理解有误|误解|误会|答非所问|不符合|有误|跑偏|不合理|胡说|瞎编|乱改|乱写|瞎改|理解错|搞错|弄错|改错"
        "|写错|用错|不是这意思|不是我说的|治标不治本|不太对|不太行|不太合理|不准确|说错|放错|找错",
    cues.BLAME:
        "你忘|你漏|你没|你又|你还是|你不应该|你不该|你不能|你总是|你老是|你每次都|改坏|弄坏|搞坏|漏掉了|漏了"
        "|没让你|没叫你|不是让你|我的意思是|我是说|我说的是|我要的是|我是让你|我让你|擅自|自作主张"
        "|我只让你|我只是让你|我只要你|我问的是|我指的是|我没说|我没要|^我的意思|我只是说|你仍然|你却|你并没|你根本|你少",
    cues.REMINDER:
        "我说过|说过了|跟你说过|和你说过|说了多少|说过多少|告诉过你|不是说了|不是说过|再说一遍|强调过|都说了"
        "|谁让你|谁叫你|怎么又|我说了",
    cues.REPROACH: "你为什么|你为啥|你怎么|你干嘛|为什么要|为啥要|怎么还|你确定"
        "|你在干|你在做什么|你干了|闹着玩|错了吧|怎么把|为什么把|为啥把",
    cues.DEED: "你把|你改|你删|你用|你写|你加|你刚|你这|你给的|你做的|你生成|你现在",
    cues.UNDO: "^撤销|^撤回|^回滚|^还原|改回|换回|恢复原|恢复成|^重来|^重做|^重写|^重新制定|^重新设计"
        "|退回去|加回来|^恢复一下|^恢复回"
        "|版本更好|原来的更好|之前的更好",
    cues.NO: "^不$|^不是$|^不是的|^不不|^不行$|^错$|^停$|^停下",
    cues.FORBID:
        "不要|^别|你别|就别|也别|先别|别再|别用|千万别|不许|不准$|^不准|^禁止|^不能用|^不可以|我们不用"
        "|^不用再|^不能直接|^不能随便|^不能再|^不得|^避免|^少用|^没必要|^不需要",
    cues.REPLACE: "而不是|^而是|^不是|^不用|而非",
    cues.CONTRAST: "改用|换成|才对|才是|^要用",
    cues.ADVICE: "你应该|你得|你要先|你必须|你需要",
    cues.DIRECT: "^用|^直接|^改成|^换个|^要走",
    cues.SUGGESTS: "为什么不直接|为啥不直接|为什么不用|不如|何不",
    cues.OVERLOOKED: "已经有|现成的|还有用|还在用|故意的|有意的|明明|本来就|造轮子|^要改的是|根本原因"
        "|自动生成的|封装好的",
    cues.TASK:
        "^帮我写|^帮我加|^帮我做|^帮我看|^帮我实现|^写一|^写个|^加一个|^加个"
        "|^实现|^新增|^创建|^做一个",
    cues.OUGHT: "应该|应当|^必须|得用|^要先",
    cues.DENIAL: "不存在|并没有|并不|根本|压根|不应该|不需要|没必要|已经废弃|过时"
        "|不是|不用|没这个|没有这个|却没|完全没|并非"
        "|缺少|^少了|^多了|有问题|有点问题|不一致|不一样",
    cues.NEGATION: "没有|不能|不会|无法",
    cues.BROKEN: "不行|没生效|不生效|不起作用|没效果|没反应|跑不起来|不能用|没解决|没修好|不开了|不了了"
        "|不见了|坏了"
        "|无效|没变|没什么变化|没有变化|没有效果|没有生效|没显示|没有显示|不显示|破坏了",
    cues.PERSISTS: "还是不|还是没|还是报|还是错|还是一样|还是失败|还是有|仍然|依然|又报错|更糟"
        "|依旧|还是偏|还是很|还是老|还是那|还是会|还是太|还是被|还是在|还是无|又不|又没|又出现|又坏|又变|^没用$|仍旧|仍未",
    cues.DISLIKE: "不喜欢|太啰嗦|太复杂|太长|太丑|难看|多余|过度设计|画蛇添足|讨厌|太乱|不满意|废话"
        "|不好$|不太好|这么复杂|太多了|不够|过于|有点太|不好看|不舒服|很奇怪|很怪|太差|很差",
    cues.ANNOYED: "唉|无语|搞什么|什么鬼|服了|卧槽|拜托",
    cues.DOUBT: "^但|^不过|^其实",
    cues.OBJECTS: "^可是|^等等|^等一下",
    cues.RULE:
        "^以后|你以后|我们以后|以后都|以后请|今后|^往后|从现在起|从现在开始|从今|^下次|^记住|要记住|给我记住"
        "|永远不要|永远别|永远都|^永远|^总是用|^总是使用|^总是先|^总是要|要总是|^始终|要始终|一律|每次都要"
        "|每次都先|任何时候|绝不|绝对不要|绝对不能|严禁|之前都要|前都要|后都要|前都先|前必须|前务必|前一定要"
        "|任何情况下|每次都这样|加入记忆|写入记忆|存到记忆",
    cues.TASTE: "我喜欢|我更喜欢|我习惯|我偏好|我倾向|我更倾向|我的习惯|^叫我|我一般|我通常|我不喜欢",
    cues.CONDUCT:
        "先问我|先跟我确认|先和我确认|经过我同意|我希望你|说中文|用中文回|用英文回|中文回复|中文回答|回答尽量"
        "|回答要|回复要|回复尽量|回答简|回复简|不用问我",
    cues.EVERYWHERE: "^每次|都要|都用|都必须|^所有|^尽量|前应该先|前要先|过程中要|claude.md|agents.md",
    cues.CUSTOM:
        "我们用|我们都用|我们不用|我们项目|项目用|项目使用|项目里用|本项目|仓库用|我们团队|规范是|约定|惯例|统一用"
        "|统一使用|^记得|务必|一定要|^默认用|^优先用|^优先使用|^只用|^只能用|项目不用|项目只"
        "|项目是用|记得跑|记得先|记得要|提交信息用|提交信息要|注释用|注释要",
    cues.PASSING: "暂时|这次|先别|先不|目前|今天|临时|待会|稍后|回头",
})  # fmt: skip
# A clause is searched only for the phrases that start with one of its characters.
_BY_FIRST: dict[str, list[str]] = {}
for _phrase in _PHRASES:
    _BY_FIRST.setdefault(_phrase.lstrip("^")[0], []).append(_phrase)


def find(sentence: str) -> set[str]:
    """Return the kinds of cue in one sentence."""
    found: set[str] = set()
    # A question mark with no space after it ends no sentence, so it becomes the word that asks.
    parts = clauses(sentence.replace("？", "吗,").replace("?", "吗,"))
    supposing = False
    for index, clause in enumerate(parts):
        marked = f"^{clause}$"
        asking = any(map(marked.__contains__, _QUESTION_WORDS))
        supposing = supposing or marked.startswith(_CONDITIONS)
        for word in filter(marked.__contains__, _HARMLESS):
            marked = marked.replace(word, "_")
        possible = [phrase for first in _BY_FIRST.keys() & marked for phrase in _BY_FIRST[first]]
        kinds = {kind for phrase in possible if phrase in marked for kind in _PHRASES[phrase]}
        kinds |= _shapes(marked, parts[index + 1 : index + 2])
        if cues.CONTENT in kinds:
            kinds.discard(cues.VERDICT)
        if cues.REPLACE in kinds:
            kinds.discard(cues.DENIAL)  # The same 不, counted twice.
        if asking:
            kinds &= cues.IN_A_QUESTION
        elif marked.startswith(_SUPPOSING) or "时$" in marked:
            kinds &= cues.IN_A_SUPPOSITION
        elif supposing:
            kinds -= {cues.REPLACE, *cues.DESCRIPTIVE}
        if cues.TASK in kinds or cues.TASK in found:
            kinds &= cues.IN_A_TASK
        found |= kinds
    return found


def _shapes(marked: str, following: list[str]) -> set[str]:
    """Find the cues whose two halves stand apart."""
    found = set()
    if "太" in marked and marked.endswith(("了$", "啦$")) and "不太" not in marked:
        found.add(cues.DISLIKE)  # 太…了: too much of anything.
    if "不是" in marked and "是不是" not in marked:
        if marked.endswith(("吗$", "么$")):
            found.add(cues.REPROACH)  # 不是…吗: "isn't it so that", which expects a yes.
        elif following and following[0].startswith(("是", "而是", "应该是")):
            found.add(cues.REPLACE)
    return found


def clauses(sentence: str, keep_spaces: bool = False) -> list[str]:
    """Split a sentence into clauses, in simplified characters."""
    sentence = sentence.translate(_SIMPLIFIED).lower()
    for mark in (*"，；：。！？;!?（）…", "..", "是.", "对.", "行.", "了."):
        sentence = sentence.replace(mark, mark[:-1].strip(".") + ",")
    found = []
    for part in sentence.split(","):
        clause = (" " if keep_spaces else "").join(part.split())
        for noise in _OPENING_NOISE:
            clause = clause.removeprefix(noise)
        if clause:
            found.append(clause)
    return found
