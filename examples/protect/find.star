# Computes the configuration files that a find command selects. The result may be a
# superset, because parentheses are ignored and unsupported predicates evaluate to true.

load("files.star", "list_config_files")

def match_pattern(pattern, text):
    """Matches as find does, where a wildcard also matches a slash."""

    # path.match uses .gitignore syntax, so replace the slashes and add a prefix that makes a leading ! or # literal.
    matched = vis.catch(path.match, "/x" + pattern.replace("/", "\x01"), "x" + text.replace("/", "\x01"), ignore_case = True)
    return matched.value if matched.ok else pattern == text

def evaluate_test(test, value, file, printed):
    """Returns the result of one test on file, which find prints as printed, or None if it is not evaluated."""
    if test in ["-name", "-iname"]:
        return match_pattern(value, path.base(printed))
    if test in ["-path", "-ipath", "-wholename"]:
        return match_pattern(value, printed)
    if test in ["-regex", "-iregex"]:
        return bool(vis.catch(re.fullmatch, "(?i)" + re.sub(r"\\([(|)])", r"\1", value), printed).value)
    if test == "-type":
        return ("d" if vis.catch(vis.fs.list, file).ok else "f") in value
    if test == "-empty" or test == "-size" and re.fullmatch(r"\+\d+[MG]", value):
        return False

def match_tests(words, file, printed):
    for i, test in enumerate(words):
        result = evaluate_test(test, "".join(words[i + 1:i + 2]), file, printed)
        if result == (i > 0 and words[i - 1] in ["!", "-not"]):
            return False
    return True

def split_expression(args):
    """Returns the start directories, and the words of each alternative that -o separates."""
    words = [word for word in args if word not in ["-H", "-L", "-P", "-E"]]
    index = ([i for i, word in enumerate(words) if word.startswith(("-", "(", "!"))] + [len(words)])[0]
    alternatives = [[]]
    for word in words[index:]:
        if word in ["-o", "-or"]:
            alternatives.append([])
        elif word not in ["(", ")"]:
            alternatives[-1].append(word)
    return words[:index] or ["."], alternatives

def is_selected(alternatives, directory, start, names):
    """Reports whether find selects the file that names, a list of path elements, lead to from start."""
    prune_count = max([0] + [i + 1 for i, words in enumerate(alternatives) if "-prune" in words and words != alternatives[-1]])
    for depth in range(len(names) + 1):
        file, printed = "/".join([directory] + names[:depth]), "/".join([start.rstrip("/")] + names[:depth])
        if any([match_tests(words, file, printed) for words in alternatives[:prune_count]]):
            return False
    return any([match_tests(words, file, printed) for words in alternatives[prune_count:]])

def list_selected_config(find) -> list[str]:
    """Returns the configuration files and extensions that the find command selects."""
    starts, alternatives = split_expression(find.args)
    max_depth = re.search(r"-maxdepth (\d+)", " ".join(find.args))
    selected = []
    for start in starts:
        directory = path.join(find.cwd, start)
        for file in list_config_files(directory):
            if path.inside(file, directory):
                names = path.rel(file, directory).split("/")
                if (not max_depth or len(names) <= int(max_depth.group(1))) and is_selected(alternatives, directory, start, names):
                    selected.append(file)
    return selected
