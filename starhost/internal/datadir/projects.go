package datadir

import (
	"os"
	"path/filepath"
	"strings"
)

// A ProjectStatus indicates whether a stored project's directory still exists.
type ProjectStatus string

// The statuses of a [StoredProject].
const (
	ProjectCurrent ProjectStatus = "current"
	ProjectPresent ProjectStatus = "present"
	// ProjectMissing means that the directory no longer exists, or now holds another project.
	ProjectMissing ProjectStatus = "gone"
	// ProjectUnknown means that the data does not record its directory.
	ProjectUnknown ProjectStatus = "unknown"
)

// A StoredProject is the data of one project.
type StoredProject struct {
	ID string `json:"id"`
	// Root is where the project was last used, or "" if that is unknown.
	Root      string        `json:"root"`
	Status    ProjectStatus `json:"status"`
	IsAdopted bool          `json:"adopted"`
	// StateDir is the directory of its state files, which need not exist.
	StateDir string `json:"-"`
}

// ListProjects returns the stored projects in order of ID. The one at
// currentRoot has the status [ProjectCurrent].
func (d *DataDir) ListProjects(currentRoot string) ([]StoredProject, error) {
	current, err := d.resolveProject(projectQuery{root: currentRoot}, forReading)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(filepath.Join(d.dir, "projects"))
	var projects []StoredProject
	for _, entry := range entries {
		key := entry.Name()
		if !entry.IsDir() {
			continue
		}
		record, err := d.readRecord(key)
		if ignoreNotExist(err) != nil {
			return nil, err
		}
		if record.top == "" { // only a trusted project has a stored path
			path, _ := os.ReadFile(d.getTrustPath(key))
			record.top = strings.TrimSuffix(string(path), "\n")
		}
		stored := StoredProject{ID: key, Root: record.getRoot(), IsAdopted: record.isAdopted, StateDir: filepath.Join(d.getProjectDir(key), "state")}
		switch {
		case key == current.getKey("."):
			stored.Status = ProjectCurrent
		case stored.Root == "":
			stored.Status = ProjectUnknown
		case record.isPresent() && pathExists(stored.Root):
			stored.Status = ProjectPresent
		default:
			stored.Status = ProjectMissing
		}
		projects = append(projects, stored)
	}
	return projects, ignoreNotExist(err)
}

// MarkAdopted records that the project at root has adopted the state of the project with the given ID.
func (d *DataDir) MarkAdopted(id, root string) error {
	if err := d.copyStateNames(filepath.Join(d.getProjectDir(id), "state"), root); err != nil {
		return err
	}
	unlock, err := d.lockRecords()
	if err != nil {
		return err
	}
	defer unlock()
	record, err := d.readRecord(id)
	if ignoreNotExist(err) != nil {
		return err
	}
	record.isAdopted = true
	return d.writeRecord(id, record)
}
