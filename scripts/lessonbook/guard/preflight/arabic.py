"""Arabic words by the part that they play and by their sense, and the clitics that hide them."""

from __future__ import annotations

from collections.abc import Container

from lessonbook.guard.preflight import senses as s

ROLES = {
    s.AND: "و",
    s.BUT: "لكن",
    s.THEN: "ثم, بعدها, بعد ذلك, أخيرا",
    s.OR: "أو, أم, إما",
    s.ALSO: "أيضا, كذلك, في الوقت نفسه, في نفس الوقت, في الوقت ذاته, بالمناسبة, معا",
    s.NOT: "لا, إياك أن, تجنب, عدم",
    s.WITHOUT: "دون, بدون",
    s.FILLER: "من فضلك, رجاء, الرجاء, يرجى, أرجو, لو سمحت, قم, تقم, نهائيا, تماما, أبدا, كل, جميع, نفس,"
    " نفسه, نفسها, شكرا, أن, أريدك أن",
    s.REQUEST: "هل يمكنك",
    s.ENSURE: "تأكد, تأكد من, أريد",
    s.MUST: "يجب, ينبغي",
    s.BE: "يكون, تكون, يبقى, يظل, تظل",
    s.PRONOUN: "ه, به, بها, بهم, عليه, عليها, له, لها, هذا, هذه, ذلك, تلك, بهذا, بهذه",
    s.PLACE: "في, مع, عن, حسب, خلال",
    s.SOURCE: "من",
    s.GOAL: "إلى, على",
    s.AT_MOST: "أقل من",
    s.AT_LEAST: "أكثر من",
    s.CONDITION: "إذا, لو, إلا, عندما, عند, في حال, هل, لماذا, كيف, ما الفرق, كلما, باستثناء, إن كان,"
    " إن كانت, إن لم",
    s.TIMING: "حتى, قبل, بعد, أولا, مؤقتا, مجددا, مرة أخرى, من جديد, حاليا, أثناء, ريثما",
    s.REASON: "لأن, لأنه, لأنها, لكي, كي",
    s.QUOTING: "قال, قالت, يقول, تقول, طلب مني, ترجم, اشرح, قارن, مثال, مثلا",
    s.RETRACTION: "في الواقع, بل, غيرت رأيي, عفوا, أقصد, بدلا, انس ذلك, تراجعت, مهلا, على كل حال",
    s.INTERJECTION: "انتظر, لحظة, آسف",
}

# Imperatives, and the verbal nouns that follow "قم بـ" or "يرجى".
VERBS = {
    "delete": "احذف, امسح, حذف, مسح",
    "remove": "أزل, إزالة",
    "keep": "احتفظ, أبق, أبقي, حافظ, احتفاظ, إبقاء",
    "leave": "اترك",
    "add": "أضف, إضافة",
    "attach": "أرفق, إرفاق",
    "exclude": "استبعد",
    "create": "أنشئ, إنشاء",
    "install": "ثبت, تثبيت",
    "send": "أرسل, ابعث, إرسال",
    "book": "احجز, حجز",
    "pay": "ادفع, سدد",
    "buy": "اشتر",
    "sell": "بع",
    "confirm": "أكد, تأكيد",
    "renew": "جدد, تجديد",
    "cancel": "ألغ, ألغي, إلغاء",
    "postpone": "أجل, تأجيل",
    "approve": "وافق, اقبل, اعتمد, موافقة, قبول",
    "reject": "ارفض, رفض",
    "allow": "اسمح, امنح",
    "block": "امنع, احظر, احجب",
    "enable": "فعل, مكن, تفعيل",
    "disable": "عطل, أطفئ, تعطيل",
    "start": "شغل, ابدأ, تشغيل",
    "run": "نفذ",
    "stop": "أوقف, إيقاف",
    "open": "افتح, فتح",
    "close": "أغلق, إغلاق",
    "lock": "اقفل",
    "show": "أظهر, اعرض, إظهار",
    "hide": "أخف, أخفي, إخفاء",
    "increase": "زد, ارفع, كبر, زيادة",
    "decrease": "قلل, اخفض, خفض, أنقص, صغر, تقليل",
    "publish": "انشر, نشر",
    "merge": "ادمج, دمج",
    "save": "احفظ",
    "change": "عدل, غير, حدث, المس, تعديل, تغيير",
    "set": "اضبط, عين, حدد",
    "make": "اجعل",
    "sort": "رتب",
    "reply": "رد, أجب",
    "use": "استخدم, استعمل",
    "write": "اكتب",
}

STATES = {
    "public": "عام, عاما, عامة, علنيا",
    "private": "خاص, خاصا, خاصة, سريا",
    "show": "ظاهرا, مرئيا, ظاهرة",
    "hide": "مخفيا, مخفية",
    "enable": "مفعلا, مفعلة",
    "disable": "معطلا, معطلة",
    "open": "مفتوحا, مفتوحة",
    "close": "مغلقا, مغلقة",
    "unchanged": "كما هو, كما هي, دون تغيير",
    "ascending": "تصاعديا",
    "descending": "تنازليا",
    "required": "إلزاميا, مطلوبا",
    "optional": "اختياريا",
    "short": "قصيرا, مختصرا, قصيرة",
    "long": "طويلا, مفصلا, طويلة",
    "yes": "بنعم, نعم",
    "no": "بلا",
    "now": "الآن, فورا, حالا",
    "later": "لاحقا, غدا",
}

_PLAIN = {
    **dict.fromkeys((*range(0x64B, 0x653), 0x640, 0x670), ""),
    **dict.fromkeys(map(ord, "أإآ"), "ا"),
    ord("ى"): "ي",
    **{start + digit: str(digit) for start in (0x660, 0x6F0) for digit in range(10)},
}
_OBJECTS = ("", "ها", "هم", "ه")


def is_arabic(word: str) -> bool:
    return "\u0621" <= word[:1] <= "\u064a"


def plain(word: str) -> str:
    """The word without vowel marks, and with the letters that writers interchange made the same."""
    return word.translate(_PLAIN)


def split(word: str, known: Container[str], verbs: Container[str], after_not: bool) -> list[str]:
    """A word as its conjunction, its dictionary form and its object pronoun, as far as it has them."""
    if word in known:
        return [word]
    if found := _verb(word, verbs, after_not):
        return found
    if word[0] in "وف" and len(word) > 2:
        rest = word[1:]
        if found := [rest] if rest in known else _verb(rest, verbs, after_not=False):
            return ["و", *found]
        if rest.startswith("ال") and word[0] == "و":
            return ["و", rest]
    return [word]


def noun(word: str) -> str:
    """A noun without its article and the preposition joined to it."""
    for prefix in ("بال", "لل", "ال", "ب", "ل"):
        if word.startswith(prefix) and len(word) - len(prefix) > 2:
            # What is left may itself start with one of these letters, and must lose it wherever it stands.
            return noun(word[len(prefix) :])
    return word


def imperatives(jussive: str) -> list[str]:
    """The forms that the verb of a prohibition may take in an order."""
    stem = jussive[1:]
    return ["ا" + stem, stem] if jussive.startswith("ت") and len(stem) > 1 else []


def _verb(word: str, verbs: Container[str], after_not: bool) -> list[str]:
    for suffix in _OBJECTS:
        if not word.endswith(suffix):
            continue
        base = word[: len(word) - len(suffix)]
        for form in (base, base.removesuffix("ي"), base.removesuffix("وا")):
            forms = [form, *(imperatives(form) if after_not else ())]
            forms += [form[1:], form[3:] if form.startswith("بال") else ""] if form.startswith("ب") else []
            if verb := next((each for each in forms if each in verbs), ""):
                return [verb, "ه"] if suffix else [verb]
    return []
