package release

import "testing"

var releases = []string{"1", "2"}

func TestSamplesAreUnchanged(t *testing.T) {
	CheckUnchanged(t, "testdata/1", "202494531fd2346470e4bb2205b22c7b")
	CheckUnchanged(t, "testdata/2", "02580461c2cf5033d4807848b8842151")
	CheckUnchanged(t, "testdata/stored", "fa5a5b955788687e9ae57c84d939ad69")
}

func TestFolders(t *testing.T) {
	for _, release := range releases {
		t.Run(release, func(t *testing.T) {
			sample := "testdata/" + release + "/folder"
			Check(t, OpenFolder(t, sample), sample+".want.json")
		})
	}
}

func TestSavepoints(t *testing.T) {
	for _, release := range releases {
		t.Run(release, func(t *testing.T) {
			sample := "testdata/" + release + "/savepoints"
			Check(t, OpenSavepoints(t, sample), sample+".want.json")
		})
	}
}
