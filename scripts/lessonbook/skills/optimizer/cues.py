"""The English and Chinese wordings that the rubric looks for.

A cue alone earns nothing: `substance` first decides whether the sentence says anything about the skill.
"""

from __future__ import annotations

import re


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
QUANTITY = re.compile(
    r"(?<![\w.])\d+(?:[.,]\d+)? ?(?:%|(?:[kmg]i?b|ms|s|px|seconds?|minutes?|hours?|days?|lines?|words?"
    r"|char\w*|rows?|times|bytes?|items?)\b)|\d+ ?(?:秒|分钟|小时|天|行|字|次|条|个)",
    re.IGNORECASE,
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
# Chinese is cut into pairs of characters, so these are taken out first or their seams would pass for words.
GENERIC_CHINESE = re.compile(
    "确保|保证|注意|重要|步骤|流程|质量|仔细|认真|操作|过程|工作|进行|要求|需求|目标|说明|提供|保持|正确"
    "|准确|清晰|完整|最佳|实践|技能|重试|回退|异常|边界|验证|示例|例如|格式|参数|等待|询问|之间|所需|是否"
    "|每次|任何|出现|发生|用户|如果|确认|告知|告诉|跳过|停止|失败|错误|执行|任务|结果|之前|之后|存在|文件"
    "|检查|输入|输出|完成|使用|需要|可以|必须|应该|然后|首先|最后|处理|问题|内容|信息|情况|帮助|理解|继续"
    "|不要|所有|相关|及时|根据|按照|通过|以及|或者|非常|遵循|[的了是在请则并该把和或与将这那先再若不]"
)

ALL = (OCCASION, ORDER, PROCEDURE, INPUT, OUTPUT, CONDITION, FAILURE, LIMIT, TROUBLE, VERIFY, EXAMPLE)
