package lsp

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/analysis"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/hooks/pathutil"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/sourcefile"
	"github.com/starhost-dev/starhost/starhost/internal/testkit"
)

// A workspace holds the open documents, which override the files on disk, and their analyses.
type workspace struct {
	options starhost.Options
	// host provides the predeclared names. It loads no script.
	host          *starhost.Host
	maxSourceSize int
	encoding      protocol.PositionEncodingKind
	documents     map[uri.URI]*document
	lastRevision  uint64
}

// A document is a buffer that the client has opened.
type document struct {
	uri uri.URI
	// path is only a name if the document is not a file, and then realPath and root are zero.
	path, realPath string
	root           sourceRoot

	// text is nil after a change was lost, until the client sends the whole text.
	text     *indexedText
	version  int32  // the client's
	revision uint64 // differs for every text of every document

	// The last analysis gave either result or analysisErr. inputs holds the state of each other file that it read.
	result           *analysis.Result
	analysisErr      error
	analyzedRevision uint64
	inputs           map[string]fileState
	isPublished      bool
}

// A fileState changes when the content of a file does. It is zero for a file that does not exist.
type fileState struct {
	revision               uint64 // of an open document
	size, modificationTime int64
	mode                   os.FileMode
}

func newWorkspace(ctx context.Context, options starhost.Options) (*workspace, error) {
	options = disableSideEffects(options)
	withoutScripts := options
	withoutScripts.Dirs, withoutScripts.FS = []string{}, nil
	host, err := starhost.NewContext(ctx, withoutScripts)
	return &workspace{
		options: options, host: host, documents: map[uri.URI]*document{},
		maxSourceSize: dialect.Limits{Source: options.Limits.Source}.ApplyDefaults().Source,
	}, err
}

func (w *workspace) addDocument(documentURI uri.URI) *document {
	doc := &document{uri: documentURI, path: path.Base(string(documentURI))}
	if documentURI.IsFile() {
		doc.path = filepath.Clean(documentURI.FsPath())
		doc.realPath, doc.root = pathutil.ResolveRealPath(doc.path), w.findRoot(doc.path)
	}
	w.documents[documentURI] = doc
	return doc
}

func (w *workspace) setText(doc *document, text *indexedText) {
	w.lastRevision++
	doc.text, doc.revision = text, w.lastRevision
}

// findOpenFile returns the document for the file at filePath, or nil if there is none with a known text. If the file
// is open under several paths, the document that changed last has priority.
func (w *workspace) findOpenFile(filePath string) (found *document) {
	realPath := pathutil.ResolveRealPath(filePath)
	for _, doc := range w.documents {
		if doc.realPath == realPath && doc.text != nil && (found == nil || doc.revision > found.revision) {
			found = doc
		}
	}
	return found
}

func (w *workspace) readFile(filePath string) ([]byte, error) {
	if doc := w.findOpenFile(filePath); doc != nil {
		return []byte(doc.text.content), nil
	}
	return sourcefile.ReadFile(filePath, w.maxSourceSize)
}

func (w *workspace) getFileState(filePath string) fileState {
	if doc := w.findOpenFile(filePath); doc != nil {
		return fileState{revision: doc.revision}
	}
	info, err := os.Stat(filePath)
	if err != nil {
		return fileState{}
	}
	return fileState{size: info.Size(), modificationTime: info.ModTime().UnixNano(), mode: info.Mode()}
}

// analyzeSource analyzes source as the content of the file at filePath in root. It adds the other files that it reads
// to inputs, which may be nil.
func (w *workspace) analyzeSource(ctx context.Context, root sourceRoot, filePath string, source []byte, inputs map[string]fileState) (*analysis.Result, error) {
	entry := filePath
	if relativePath, err := filepath.Rel(root.dir, filePath); err == nil {
		entry = filepath.ToSlash(relativePath)
	}
	return testkit.AnalyzeFile(ctx, w.host, builtins.Source{Dir: root.dir, Entry: entry, ReadFile: func(name string) ([]byte, error) {
		if name == entry {
			return source, nil
		}
		loadedPath := filepath.Join(root.dir, filepath.FromSlash(name))
		if inputs != nil {
			inputs[loadedPath] = w.getFileState(loadedPath)
		}
		return w.readFile(loadedPath)
	}})
}

// isAnalysisCurrent reports whether doc and the files that it loads are unchanged since its last analysis.
func (w *workspace) isAnalysisCurrent(doc *document) bool {
	for inputPath, state := range doc.inputs {
		if w.getFileState(inputPath) != state {
			return false
		}
	}
	return doc.analyzedRevision == doc.revision
}

// updateAnalysis analyzes doc unless its last analysis is current. An analysis that panics is not repeated.
func (w *workspace) updateAnalysis(ctx context.Context, doc *document) {
	if w.isAnalysisCurrent(doc) {
		return
	}
	doc.analyzedRevision, doc.inputs, doc.isPublished = doc.revision, map[string]fileState{}, false
	doc.result, doc.analysisErr = nil, errors.New("internal error: the analysis failed; the server's stderr has the details")
	if doc.text == nil {
		doc.analysisErr = errors.New("the server rejected a change notification, so its copy of this file is out of date; close and reopen the file")
		return
	}
	doc.result, doc.analysisErr = w.analyzeSource(ctx, doc.root, doc.path, []byte(doc.text.content), doc.inputs)
}
