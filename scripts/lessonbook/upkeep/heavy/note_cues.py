"""Tell whether a line of a daily note reports an error, a correction or a workaround."""

from __future__ import annotations

import re

ERROR, CORRECTION, WORKAROUND = "error", "correction", "workaround"

# What is denied, wished for or merely named has not happened. It is taken out before the cues are sought.
_NOT_AN_EVENT = re.compile(
    r"""\b(?:no|zero|0|without|never|not|nothing|none)\s+(?:\w+\s+){0,2}?
        (?:errors?|fail\w*|crash\w*|bugs?|timeouts?|exceptions?|wrong|broke\w*|workarounds?|mistakes?)
        (?:,?\s+or\s+(?!no\b)\w+)?\b
    | n't\s+(?:fail|crash|break)\b
    | \b(?:errors?|failures?|failed)\s*[:=]\s*(?:0|none)\b
    | \b(?:error|failure|exception|crash|bug)[ -]
        (?:handl\w+|messages?|pages?|boundar\w+|codes?|track\w+|report\w*|logs?|logging|rates?|types?|states?|free)\b
    | \b(?:if|unless|in\ case|whether)\b[^,.;]*
    | \btrial\ and\ error\b | \bbroken?\ (?:down|into|up)\b
    | (?:没有|沒有|没|沒|无|無|未|零|不再|(?<!\d)0\s*[个個]?)(?:发现|發現|出现|出現|任何|再)*
        (?:报错|報錯|错误|錯誤|失败|失敗|异常|異常|出错|出錯|崩溃|崩潰|超时|超時)
    | (?:错误|錯誤|异常|異常|失败|失敗)(?:处理|處理|提示|页|頁|码|碼|率|日志)
    | (?:如果|若|万一)[^，。；]*""",
    re.VERBOSE,
)
_CUES = {
    CORRECTION: r"""
        \bcorrect(?:ed|ion)\b | \b(?:was|were|is|got\ (?:it|this|that))\ wrong\b | \b(?:my|by)\ mistake\b
        | \b(?:wrongly|incorrectly|mistakenly|misunderstood|misread)\b | \bshould(?:n't|\ not)?\ have\b
        | \b(?:pointed\ out|reminded\ me|told\ me\ (?:not\ )?to|turn(?:s|ed)\ out)\b
        | \blessons?(?:\ learn\w+)?\s*: | \bactually\b.*\bnot\b | \bthe\ wrong\ \w
        | 纠正|糾正|更正|[搞弄写寫用记記][错錯]|理解[错錯]|误以为|誤以為|误解|誤解|教训|教訓
        | 不对|不對|(?:用户|用戶)指出|(?:应该|應該).*(?:而不是|而非)""",
    WORKAROUND: r"""
        \bwork(?:ed|s|ing)?[ -]?arounds?\b | \bf[ae]ll\ back\ to\b | \b(?:gotcha|pitfall)\b
        | \b(?:fixed|solved|resolved)\ (?:it\ |this\ )?(?:by|with)\b
        | \bthe\ (?:fix|trick|solution)\ (?:was|is)\b | \btemporary\ fix\b | \broot\ cause\b
        | \bhad\ to\b.*\b(?:because|since|instead|before|first)\b | \bonly\ works\ (?:with|when|after)\b
        | [绕繞][过過开開]|变通|變通|(?:临时|臨時)(?:方案|解决|解決)|(?:解决|解決)(?:办法|辦法|方法)
        | 踩坑|踩了.{0,3}坑|改用|改为.*(?:才|后)""",
    ERROR: r"""
        \b(?:fail(?:ed|s|ing|ures?)|errors?|errored|crash(?:ed|es)?|broken?|timed\ out|traceback|exception)\b
        | \b(?:permission|access)\ denied\b | \b(?:connection\ refused|command\ not\ found|segfault\w*)\b
        | \b(?:did|does)(?:n't|\ not)\ work\b | (?<=[a-z]{3})(?:error|exception):
        | 报错|報錯|错误|錯誤|失败|失敗|异常|異常|出错|出錯|崩溃|崩潰|超时|超時|故障|挂了|掛了""",
}
# In ASCII mode a word ends where Chinese begins, as in 部署failed了.
_PATTERNS = {kind: re.compile(cues, re.VERBOSE | re.ASCII) for kind, cues in _CUES.items()}
_CODE = re.compile(r"`[^`]*`|https?://\S+|[\w-]*[./_]\w[\w./-]*", re.ASCII)


def kind(line: str) -> str:
    """The most telling kind that the line has, or ""."""
    words = _NOT_AN_EVENT.sub(" ", _CODE.sub(" ", line.lower().replace("’", "'")))
    return next((name for name, pattern in _PATTERNS.items() if pattern.search(words)), "")
