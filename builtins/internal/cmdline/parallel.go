package cmdline

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// maxParallelJobs is the maximum number of jobs that are listed individually.
const maxParallelJobs = 256

// walkParallel lists the jobs of GNU parallel, and reports whether their scripts are known.
func (s *scanner) walkParallel(args []word, sh *shellState) bool {
	options, args := parseOptions(args, wrapper{
		valueOptions: "-a -C -d -E -I -j -L -N -n -P -S -s --arg-file --basefile --block --colsep --delay --delimiter --env --halt " +
			"--header --jobs --joblog --load --max-args --max-chars --max-lines --max-procs --max-replace-args --memfree --nice " +
			"--results --retries --return --sshlogin --sshloginfile --tagstring --timeout --tmpdir",
		attachedOptions: "-i", chdirOptions: "--wd --workdir", requiresExactOptions: true,
	})
	marker, quoted, readsFile := "{}", false, false
	for _, o := range options {
		switch o.name {
		case "--help", "--version", "--dry-run", "--dryrun":
			return true
		case "-I", "-i", "--replace":
			marker = cmp.Or(o.value, marker)
		case "-q", "--quote":
			quoted = true
		case "-a", "--arg-file":
			readsFile = true
		case "--wd", "--workdir":
			s.changeDirectory(o.value, sh)
		}
	}
	if readsFile {
		args = append(slices.Clip(args), word{text: "::::"})
	}
	template, jobs := s.splitParallelArguments(args, marker)
	if len(template) == 0 && len(args) == 0 {
		return s.walkScriptFile("parallel", "/dev/stdin", sh)
	}
	script := joinWords(template)
	if quoted {
		script = quoteWords(template)
	}
	sh.stdin = nil
	isKnown := true
	for _, job := range jobs {
		jobScript := joinWords(job) // without a template, the arguments are the script
		if script != "" {
			jobScript = s.fillParallelTemplate(script, marker, job)
		}
		isKnown = s.walkInlineScript("parallel", jobScript, sh.newSubshell()) && isKnown
	}
	return isKnown
}

// splitParallelArguments returns the command template and each job's arguments: one from every ::: source.
// An argument that comes from a file or from standard input is a placeholder.
func (s *scanner) splitParallelArguments(args []word, marker string) (template []word, jobs [][]word) {
	isSeparator := func(w word) bool { return containsWord("::: :::+ :::: ::::+", w.text) }
	cutSource := func(words []word) (source, rest []word) {
		if index := slices.IndexFunc(words, isSeparator); index >= 0 {
			return words[:index], words[index:]
		}
		return words, nil
	}
	unknown := []word{{text: s.newPlaceholder(marker)}}
	if template, args = cutSource(args); len(args) == 0 {
		return template, [][]word{unknown}
	}
	jobs = [][]word{nil}
	for len(args) > 0 && s.consumeBudget(len(jobs)*len(jobs[0])) {
		readsFiles := strings.HasPrefix(args[0].text, "::::")
		var source []word
		if source, args = cutSource(args[1:]); readsFiles || len(source) == 0 || len(jobs)*len(source) > maxParallelJobs {
			source = unknown
		}
		var product [][]word
		for _, job := range jobs {
			for _, argument := range source {
				product = append(product, append(slices.Clip(job), argument))
			}
		}
		jobs = product
	}
	return template, jobs
}

// fillParallelTemplate substitutes job for the replacement strings in template, or appends job if there are none.
func (s *scanner) fillParallelTemplate(template, marker string, job []word) string {
	arguments := quoteWords(job)
	if !s.consumeBudget((strings.Count(template, "{") + strings.Count(template, marker)) * (len(arguments) + fieldCost)) {
		return ""
	}
	var replacements []string
	addReplacements := func(position, name, value string) {
		replacements = append(replacements, name, value)
		for _, modifier := range []string{".", "/", "//", "/."} {
			if modified := "{" + position + modifier + "}"; s.consumeBudget(len(template)) && strings.Contains(template, modified) {
				replacements = append(replacements, modified, s.newPlaceholder(modified))
			}
		}
	}
	addReplacements("", marker, arguments)
	for i := range job {
		position := strconv.Itoa(i + 1)
		addReplacements(position, "{"+position+"}", quoteWords(job[i:i+1]))
	}
	if script := strings.NewReplacer(replacements...).Replace(template); script != template {
		return script
	}
	return template + " " + arguments
}

// quoteWords returns shell source that parses to words. The wildcards of a glob stay unquoted.
func quoteWords(words []word) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		if quoted[i] = w.text; w.text == "" || strings.ContainsAny(w.text, " \t\n'\"\\$`;&|<>()#") || !w.isGlob && strings.ContainsAny(w.text, "*?[") {
			quoted[i] = "'" + strings.ReplaceAll(w.text, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
