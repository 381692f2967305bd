package cli_test

import (
	"os"
	"strings"
	"testing"

	kit "github.com/gpuwhy/gpuwhy/internal/testkit"
)

func TestReadmeShowsWhatItsFirstCommandPrints(t *testing.T) {
	const command = `go run ./cmd/gpuwhy scan testdata/sample/libstencil.so --gpu "rtx 5090" --fail-on never`
	readme := string(kit.Must(os.ReadFile(kit.Path("README.md")))(t))
	t.Chdir(kit.Path())
	output := kit.Succeed(t, nil, kit.Tool(t, "sh"), "-c", command).Stdout
	if !strings.Contains(readme, command) || !strings.Contains(readme, "```\n"+output+"```") {
		t.Errorf("the README should show %s and\n%s", command, output)
	}
}
