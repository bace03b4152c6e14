"""The words that distil knows in a tool's name, description and parameters.

`KNOWN` is the list that safety rests on: a word outside it is refused wherever it could be an action. So it
must hold no word of an effect, and none that says when one happens, such as "afterwards" or "once".
"""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _forms(stems: str, endings: tuple[str, ...] = ("es", "ed", "ing")) -> frozenset[str]:
    """Each word with its regular endings. That some are not English does no harm."""
    return frozenset(
        form
        for stem in stems.split()
        for base in (stem, stem.removesuffix("e"), stem + stem[-1], stem.removesuffix("y") + "i")
        for form in (stem, f"{stem}s", *(base + ending for ending in endings))
    )


def _nouns(singulars: str) -> frozenset[str]:
    return _forms(singulars, ("es",))


LISTING = _forms("list ls dir tree enumerate walk browse")
SEARCHING = _forms("search grep rg ripgrep find glob locate scan sift comb hunt")
PLAINLY_READING = LISTING | SEARCHING | _forms("read view show get cat look lookup peek inspect head tail")
READS_ONLY_TEXT = _forms(
    "open load print dump output page extract report give hand tell emit yield pull access echo bring"
)
"""These read only if their object is a file or its text: one can also open a ticket."""
READING = (
    PLAINLY_READING
    | READS_ONLY_TEXT
    | _forms(
        "examine preview display slurp quote reveal retrieve see count stat describe consult explore outline "
        "skim peruse study survey glance glimpse summarize summarise query measure calculate compute compare "
        "concatenate review recall recite scroll leaf flip check fetch obtain grab return provide "
        "reader viewer lister finder"
    )
)
RUNNING = _forms("run exec execute")
SHELLS = _words("bash sh zsh shell terminal pty")

FILES = _nouns("file filename filepath dir directory folder document doc note")
WORKSPACE = FILES | _nouns(
    "path workspace repo repository codebase project source tree module git fs filesystem"
)
CONTENT = _nouns(
    "content text line name entry size listing status diff history excerpt chunk metadata slice part portion "
    "range section body snippet info information detail summary overview outline preview byte character tree"
)


DETERMINERS = _words("a an the this these those all each every any some its their his her your one")
OBJECTS = DETERMINERS | _words("it them everything")
"""A word that comes just before one of these is likely a verb."""
JOINS = _words(", and or but then also plus")
PREPOSITIONS = _words(
    "of from by for in on at as to with within inside under about around through across between than per via "
    "using matching containing including given like outside beneath below over against without"
)
PREFACES = _words("give pass provide supply know see curious wondering")
"""They open what leads up to a read, as in "Give me a path" and "Want to see a file?"."""
SINGLES_OUT = _words(
    "of from by for in at as about with under beneath below inside within between matching containing "
    "including given using across"
)
"""Prepositions that say which thing is read, or in what form. "Into" and "on" say where it goes."""
RELATIVES = _words("that which what it them")
LEAD_INS = DETERMINERS | _words(
    "tool function helper utility use used useful call allows lets you can to for it simple safe safely fast "
    "quick quickly efficiently powerful recursively full whole raw complete entire plain first last regex "
    "case insensitive sensitive recursive local current n exact literal numbered semantic based will need "
    "want when should just simply please i we me ll lets let hey"
)
"""Words that may come before the verb that opens a sentence."""
DESCRIBING = _forms(
    "use call prefer support handle accept default include contain work fail raise ignore skip"
)
HARMLESS = (
    READING
    | DESCRIBING
    | _forms(
        "cite understand avoid prevent treat assume annotate present continue pass specify omit try need "
        "want require allow let expect exclude limit cap number prefix separate resolve interpret decode "
        "start begin end help refuse reject restrict confine filter recurse learn know hold exist match "
        "respect honor honour utilize discover answer say mention point follow be have do exceed indicate "
        "define escape denote represent appear occur ensure verify determine identify is are has does can "
        "throw reside live lie sit belong become come seem mean cover consist refer depend differ vary "
        "exceed fit suit suffice wonder think guess figure analyze analyse investigate debug familiarize "
        "rely diagnose"
    )
)
"""Verbs that do no harm to a call's own arguments and output."""
SHAPING = _forms(
    "cite understand present escape utilize number decode skip ignore include exclude omit contain match be "
    "have is are has diagnose analyze analyse investigate"
)
"""Those that do none to anything."""
OF_THE_CALL = CONTENT | _nouns(
    "this tool path error exception output result pattern regex glob argument parameter offset limit string"
)
AUXILIARIES = _words("is are be been get gets")
GO_WITH_TO = HARMLESS - READING | _words(
    "access relative path paths line start truncated cut clipped shortened relevant related similar "
    "equivalent "
    "scoped respect"
)
"""A "to" after one of these names no place that something is sent to."""
NOUNS = (
    WORKSPACE
    | CONTENT
    | _nouns(
        "environment box header heading signature comment import paragraph passage article chapter sentence "
        "letter digit span block stretch bit sample shape nesting suffix mask extent boundary bound budget "
        "marker notice hint task agent safety security performance overflow tab space whitespace indentation "
        "unicode gif png jpg jpeg pdf spreadsheet sheet notebook readme manual handbook wiki knowledge "
        "corpus library collection catalog catalogue subtree neighbor sibling descendant version revision "
        "implementation declaration usage variable criteria criterion middle rest remainder result pattern "
        "arg argument parameter param example regexp expression offset code time date type subfolder "
        "subdirectory sub symlink log test image column row length context extension word class function "
        "method symbol definition number error message string substring keyword term phrase needle root cwd "
        "disk system sandbox checkout location level depth structure layout format encoding utf ascii json "
        "csv markdown yaml python html array object items record field table value data input window "
        "permission timestamp slash wildcard syntax occurrence hit maximum minimum max min kb mb char "
        "question user model assistant conversation caller command stdout stderr exit timeout second session "
        "id identifier key index option flag mode order sort top bottom beginning config configuration "
        "gitignore dotfile child parent base reference ref rel relpath loc description reason explanation "
        "purpose thought language unit category topic title tag label kind city country region timezone "
        "cursor num total piece segment body package script program place area machine way thing page "
        "newline str int bool dict documentation hierarchy lang scope period interval target username "
        "mtime checksum hash database comma discovery exploration analysis step margin gutter card draft "
        "transcript manuscript memo essay guide policy spec specification template artifact asset "
        "resource material evidence dataset schema manifest diary journal vault workbook binder cabinet "
        "shelf fact topic subject answer problem bug behavior behaviour logic design cost token one tip "
        "attachment failure formatting people person human developer mind eye glance moment side half"
    )
)
NOUNS_THAT_ACT = _nouns("log index record tag label flag note format sort message package comment import")
KNOWN = (
    HARMLESS
    | NOUNS
    | OBJECTS
    | JOINS
    | PREPOSITIONS
    | RELATIVES
    | LEAD_INS
    | SHELLS
    | _words(
        "cut similar equivalent scoped quiet verbose human friendly unmodified unaltered untouched intact "
        "exactly currently already automatically usually typically normally generally mostly roughly fully "
        "partly partial totally simply purely strictly literally cheap handy helpful ideal good best better "
        "great suitable important necessary huge oversized lengthy tiny brief concise overall general common "
        "typical ordinary normal basic main real underlying surrounding preceding earlier later previous "
        "remaining additional extra different unknown absent unreadable unsupported disallowed forbidden "
        "blocked permitted sandboxed chosen selected requested desired supplied joined delimited wrapped "
        "trimmed elided preserved kept ordered ranked grouped bounded rooted anchored insensitively "
        "sensitively deep shallow flat visible tracked internal me we our us something anywhere everywhere "
        "somewhere three ten hundred thousand k py txt md where how whether if whose they there itself so "
        "only just not no nor both either else otherwise always optionally unless must may was s t e g i etc "
        "such more most less many much few several other another same single multiple specific particular "
        "certain optional relative absolute regular binary hidden large larger long longer short small big "
        "empty missing available present nested immediate direct directly verbatim unchanged back too very "
        "instead rather anything nothing none true false null zero two inclusive exclusive detailed various "
        "individual valid invalid plaintext textual readable existing relevant recent latest newest oldest "
        "actual alphabetical alphabetically shown given found named called sorted truncated clipped "
        "shortened encoded formatted paginated denied indexed trailing leading standard combined persistent "
        "here own well together along efficient simultaneously repeatedly ripgrep mcp posix unix linux "
        "cannot stored related proper again pure harmless unabridged whatever why justification hey hi "
        "please ll re ve d m aren isn doesn don won liberally freely carefully closely straight left "
        "curious unsure sure unfamiliar "
        "familiar shared informational nice easy easily perfect favorite favourite trusty little even "
        "really often sometimes rarely yet still because since though although while who wherever "
        "whichever precisely faithfully wholly entirely completely"
    )
)

EFFECTS = _forms(
    "delete deletion del remove removal rm unlink erase wipe purge prune destroy destructive irreversible "
    "shred trash discard rid drop write written wrote overwrite rewrite save edit modify mutate alter update "
    "create add append insert replace rename move mv copy cp archive send sent notify alert publish post "
    "upload download submit push deploy install uninstall restart reboot kill terminate shutdown pay paid "
    "charge bill refund purchase buy transfer cancel approve revoke grant reset clear flush drain rotate "
    "consume pop dequeue acknowledge ack mark lock unlock claim reserve assign increment sync trigger launch "
    "spawn schedule forward redact encrypt quarantine evict expire burn touch chmod mkdir revert rollback "
    "migrate persist effect eval evaluate fix apply generate allocate mint redeem notification popup dialog "
    "toast"
) | _words("aloud change changed permanently irreversibly next new fresh unread once afterwards inplace")
"""A second guard, for the places where an unknown word is let pass: "Get a lock", "Get the next job"."""
ELSEWHERE = _nouns(
    "url uri http web website webpage internet online browser network everyone team editor application "
    "desktop screen remote server host ssh ftp sql redis api endpoint webhook mail email gmail inbox mailbox "
    "slack sms bucket cloud queue spool production prod cluster kubectl pod device robot printer github "
    "dropbox google"
)
OTHER_INTERPRETERS = _words("python javascript js node ruby powershell lua repl database db")
