package source

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// A Page is a skill or a page of documentation.
type Page struct {
	Name string // path in the package: "skills/x/SKILL.md" or "docs/x.md"
	Data []byte
}

// ReadPages returns the docs/*.md and skills/*/SKILL.md files of the package
// whose directory is fsys, sorted by name. It selects the same files as
// [Files.ReadPages].
func ReadPages(fsys fs.FS) ([]Page, error) {
	reader := &dirReader{FS: fsys}
	names, err := reader.listPages(".")
	if err != nil {
		return nil, err
	}
	return readNamedPages(names, func(name string) ([]byte, error) { return fs.ReadFile(fsys, name) })
}

// readNamedPages returns a Page for each of names, with the data from readFile.
func readNamedPages(names []string, readFile func(name string) ([]byte, error)) ([]Page, error) {
	var pages []Page
	for _, name := range names {
		data, err := readFile(name)
		if err != nil {
			return nil, err
		}
		pages = append(pages, Page{Name: name, Data: data})
	}
	return pages, nil
}

// listPages returns the sorted paths, relative to the directory pkg, of the
// pages in that package.
func (r *dirReader) listPages(pkg string) ([]string, error) {
	names, err := r.listPageCandidates(pkg)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		info, err := r.statFile(path.Join(pkg, name))
		return err != nil || !info.Mode().IsRegular()
	})
	slices.Sort(names)
	return names, nil
}

// listPageCandidates returns the paths, relative to the directory pkg, that are
// pages if they exist as regular files.
func (r *dirReader) listPageCandidates(pkg string) (names []string, err error) {
	docs, docsErr := r.readDir(path.Join(pkg, "docs"))
	for _, doc := range docs {
		if strings.HasSuffix(doc.Name(), ".md") && !strings.HasPrefix(doc.Name(), ".") {
			names = append(names, "docs/"+doc.Name())
		}
	}
	skills, skillsErr := r.readDir(path.Join(pkg, "skills"))
	for _, skill := range skills {
		if !skill.Type().IsRegular() && !strings.HasPrefix(skill.Name(), ".") {
			names = append(names, "skills/"+skill.Name()+"/SKILL.md")
		}
	}
	return names, errors.Join(docsErr, skillsErr)
}

// readPageList returns the result of listPages in the form that a fileSet
// stores: the names separated by NUL bytes.
func (r *dirReader) readPageList(pkg string) readResult {
	names, err := r.listPages(pkg)
	if err != nil {
		return readResult{err: normalizeFileError(err)}
	}
	return readResult{data: []byte(strings.Join(names, "\x00"))}
}

// parsePageList returns the names in a result of readPageList.
func parsePageList(list readResult) []string {
	if len(list.data) == 0 {
		return nil
	}
	return strings.Split(string(list.data), "\x00")
}
