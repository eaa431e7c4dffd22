package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eachStore(t *testing.T, test func(*testing.T, *testserver.Lake)) {
	kinds := map[string]testserver.LakeKind{
		"disk":        testserver.Disk,
		"rclone ftp":  testserver.RcloneFTP,
		"rclone sftp": testserver.RcloneSFTP,
	}
	maps.Copy(kinds, testserver.Lakes)
	for name, kind := range kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, kind(t))
		})
	}
}

func TestNamesFoldersAndRenames(t *testing.T) {
	eachStore(t, func(t *testing.T, l *testserver.Lake) {
		ctx, s := t.Context(), l.Store
		for name, content := range map[string]string{"a/.hidden": "", "a/two  spaces [1] 张%20+.csv": "old", "a/day=1/{b}/-x": "new"} {
			l.Write(name, content)
		}
		check(t, s.Rename(ctx, l.Path("a/day=1/{b}/-x"), l.Path("a/two  spaces [1] 张%20+.csv")))
		check(t, store.Put(ctx, s, l.Path("a/put"), []byte("1"), true))
		check(t, store.Put(ctx, s, l.Path("a/put"), []byte("22"), false))
		folder, err := s.Stat(ctx, l.Path("a"))
		got := fmt.Sprintf("%q %s %s %t %v", l.Files(""), l.Read("a/two  spaces [1] 张%20+.csv"), l.Read("a/put"), folder.Folder, err)
		if want := `["a/.hidden" "a/put" "a/two  spaces [1] 张%20+.csv"] new 22 true <nil>`; got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}

		check(t, store.RemoveAll(ctx, s, l.Folder, folder))
		_, statErr := s.Stat(ctx, l.Path("a"))
		_, listErr := s.List(ctx, l.Path("a"))
		_, readErr := io.ReadAll(store.File{Store: s, Path: l.Path("a/put"), Size: 2}.Section(ctx, 0, 2))
		for what, err := range map[string]error{
			"Stat":   statErr,
			"List":   listErr,
			"Open":   readErr,
			"Rename": s.Rename(ctx, l.Path("a/put"), l.Path("b")),
		} {
			if !errors.Is(err, fs.ErrNotExist) || errors.Is(err, connector.ErrTransient) {
				t.Errorf("%s of what is gone returned %v", what, err)
			}
		}
	})
}

func TestALargeFileAndItsRanges(t *testing.T) {
	content := make([]byte, 17<<20+5)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	eachStore(t, func(t *testing.T, l *testserver.Lake) {
		ctx := t.Context()
		l.Write("large", string(content))
		file, err := store.Find(ctx, l.Store, l.Path("large"))
		check(t, err)
		if l.Read("large") != string(content) || len(l.Files("")) != 1 {
			t.Fatalf("the file differs, among %q", l.Files(""))
		}
		for _, offset := range []int{0, testserver.BlockSize - 3, len(content) - 70_000, 9 << 20} {
			got := make([]byte, 70_000)
			if _, err := file.ReaderAt(ctx).ReadAt(got, int64(offset)); err != nil || !bytes.Equal(got, content[offset:][:len(got)]) {
				t.Errorf("the bytes from %d differ, %v", offset, err)
			}
		}

		l.Write("large", "shorter")
		if _, err := io.ReadAll(file.Section(ctx, 0, file.Size)); !errors.Is(err, connector.ErrChanged) {
			t.Errorf("reading a file that has shrunk returned %v", err)
		}
	})
}

func TestAnAbortedUploadCanBeRemoved(t *testing.T) {
	eachStore(t, func(t *testing.T, l *testserver.Lake) {
		l.Write("other", "")
		ctx := t.Context()
		upload, err := l.Store.Create(ctx, l.Path("cut"))
		check(t, err)
		_, err = upload.Write(make([]byte, 9<<20))
		check(t, err)
		upload.Abort()
		check(t, store.RemoveAll(ctx, l.Store, l.Folder, store.Entry{Folder: true}))
		if left := l.Files(""); len(left) > 0 {
			t.Errorf("%q are left", left)
		}
	})
}
