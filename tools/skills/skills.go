// Package skills gives an agent Agent Skills: folders of instructions, scripts and
// references for particular tasks, each with a SKILL.md.
//
// The model is told each skill's name and description, and reads the rest with
// read_skill when it needs it. A skill's scripts run only in the Python sandbox,
// and its allowed-tools field approves nothing.
//
// Scripts find a skill's files under skills/NAME/, read-only. Hidden files and
// links are passed over, and all skills together may have 5,000 files and 64 MiB.
package skills

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/datafile"
	"github.com/reckon/reckon/internal/textfile"
)

const (
	manifest = "SKILL.md"
	// Each interpreter gets a copy of the skills' files.
	maxFiles, maxBytes = 5000, 64 << 20
	maxListed          = 100 // files of one skill
)

// A Set is the skills of some folders.
type Set struct {
	skills map[string]skill
	files  map[string]string // the path of each, by skill/name
	bytes  int64
}

type skill struct {
	Name, Description, Compatibility string

	body  string
	files []string
}

// Load reads the skills in each folder's subfolders. A folder may also be one skill itself.
func Load(dirs ...string) (*Set, error) {
	s := &Set{skills: map[string]skill{}, files: map[string]string{}}
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		folders := []string{dir}
		if !isSkill(dir) {
			folders = nil
			for _, e := range entries {
				if folder := filepath.Join(dir, e.Name()); !datafile.Hidden(e.Name()) && isSkill(folder) {
					folders = append(folders, folder)
				}
			}
		}
		if folders == nil {
			return nil, fmt.Errorf("%s has no skill, which is a folder with a %s", dir, manifest)
		}
		for _, folder := range folders {
			if err := s.add(folder); err != nil {
				return nil, fmt.Errorf("the skill in %s: %w", folder, err)
			}
		}
	}
	return s, nil
}

func isSkill(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, manifest))
	return err == nil && info.Mode().IsRegular()
}

var (
	frontMatter = regexp.MustCompile(`(?s)^\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)`)
	validName   = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
)

func (s *Set) add(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	text, err := readText(filepath.Join(dir, manifest))
	if err != nil {
		return fmt.Errorf("%s: %w", manifest, err)
	}
	m := frontMatter.FindStringSubmatch(text)
	if m == nil {
		return errors.New(manifest + " must begin with a name and a description in YAML, between two lines of ---")
	}
	k := skill{body: strings.TrimSpace(text[len(m[0]):])}
	if err := yaml.Unmarshal([]byte(m[1]), &k); err != nil {
		return fmt.Errorf("%s: %w", manifest, err)
	}
	k.Description = strings.Join(strings.Fields(k.Description), " ")
	switch _, taken := s.skills[k.Name]; {
	case !validName.MatchString(k.Name) || len(k.Name) > 64:
		return fmt.Errorf("its name, %.80q, must be 1 to 64 lowercase letters, digits and single inner hyphens", k.Name)
	case k.Name != filepath.Base(dir):
		return fmt.Errorf("its name, %s, must be that of its folder", k.Name)
	case k.Description == "" || utf8.RuneCountInString(k.Description) > 1024:
		return errors.New("its description must have 1 to 1,024 characters")
	case taken:
		return errors.New("another skill has the same name")
	}
	err = s.addFiles(&k, dir)
	s.skills[k.Name] = k
	return err
}

// addFiles passes over hidden files and links, which may hold or lead to secrets.
func (s *Set) addFiles(k *skill, dir string) error {
	return datafile.Walk(dir, func(file string, err error) error {
		if err != nil {
			return err
		}
		info, err := os.Lstat(file)
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		s.bytes += info.Size()
		if s.bytes > maxBytes || len(s.files) == maxFiles {
			return fmt.Errorf("the skills may have %d files and %d MiB in all", maxFiles, maxBytes>>20)
		}
		name, _ := filepath.Rel(dir, file) // both are absolute
		name = filepath.ToSlash(name)
		s.files[k.Name+"/"+name] = file
		if name != manifest {
			k.files = append(k.files, name)
		}
		return nil
	})
}

// Files returns the path of each file by its name under skills/, for the Python sandbox's Config.Skills.
func (s *Set) Files() map[string]string { return maps.Clone(s.files) }

// Tool returns read_skill, which is read-only. Its description lists the skills.
func (s *Set) Tool() reckon.Tool {
	lines := []string{"Reads a skill's instructions, or one of its files. When a task fits one of these skills, read it first and follow it.\n"}
	for _, name := range slices.Sorted(maps.Keys(s.skills)) {
		lines = append(lines, "- "+name+": "+s.skills[name].Description)
	}
	tool := reckon.NewTool("read_skill", strings.Join(lines, "\n"), s.read)
	tool.ReadOnly, tool.Pinned = true, true
	return tool
}

type input struct {
	Skill string `json:"skill"`
	File  string `json:"file,omitempty" jsonschema:"a path inside the skill, such as references/terms.md"`
}

func (s *Set) read(_ context.Context, in input) (string, error) {
	k, ok := s.skills[in.Skill]
	if !ok {
		return "", fmt.Errorf("there is no skill %.80q; there are %s", in.Skill, strings.Join(slices.Sorted(maps.Keys(s.skills)), ", "))
	} else if in.File == "" {
		return k.instructions(), nil
	}
	file := s.files[k.Name+"/"+strings.TrimPrefix(path.Clean(in.File), "skills/"+k.Name+"/")]
	if file == "" {
		return "", fmt.Errorf("%s has no file %.200q. Its files: %s", k.Name, in.File, k.listFiles())
	}
	text, err := readText(file)
	if err != nil {
		return "", fmt.Errorf("%s is not text that can be read here; a script can open it under skills/%s/", in.File, k.Name)
	}
	return text, nil
}

func readText(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxBytes {
		return "", fmt.Errorf("it is larger than %d MiB", maxBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	return textfile.Decode(data, "")
}

func (k skill) listFiles() string {
	if more := len(k.files) - maxListed; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(k.files[:maxListed], ", "), more)
	}
	return strings.Join(k.files, ", ")
}

func (k skill) instructions() string {
	text := k.body
	if k.Compatibility != "" {
		text += "\n\n[It needs: " + k.Compatibility + "]"
	}
	if len(k.files) > 0 {
		text += fmt.Sprintf("\n\n[The skill's files: %s. If you can run Python, they are under skills/%s/, read-only.]", k.listFiles(), k.Name)
	}
	if i := slices.IndexFunc(k.files, func(name string) bool { return path.Ext(name) == ".py" }); i >= 0 {
		text += fmt.Sprintf("\n[There is no shell. In place of `python %s ARG`, write `run_script(%q, \"ARG\")` in Python.]", k.files[i], path.Join("skills", k.Name, k.files[i]))
	}
	return text
}
