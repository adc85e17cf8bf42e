package browser

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/syncgen/syncgen/backends/file"
	"github.com/syncgen/syncgen/runtime"
)

func openCluster(t *testing.T, folder, name string) *SharedCluster {
	t.Helper()
	store, err := file.Open(folder)
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	c, err := OpenCluster(t.Context(), store, name, Cluster{
		Leader: "node-2",
		Nodes:  map[string]Node{"node-1": {Zone: "west-a"}, "node-2": {Zone: "west-b"}, "node-3": {Zone: "west-c"}},
		Services: map[string]Service{
			"api":     {Image: "api:4.1.0", Replicas: 6},
			"billing": {Image: "billing:2.7.3", Replicas: 3},
			"reports": {Image: "reports:0.9.1", Replicas: 1, Paused: true},
		},
	}, runtime.Retain(time.Hour))
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	return c
}

// keepWriting sends heartbeats until the test ends.
func keepWriting(t *testing.T, c *SharedCluster) {
	var writer sync.WaitGroup
	t.Cleanup(writer.Wait)
	writer.Go(func() {
		for i := 0; t.Context().Err() == nil; i++ {
			node := fmt.Sprint("node-", i%3+1)
			if err := c.Heartbeat(runtime.WithActor(context.WithoutCancel(t.Context()), node), node); err != nil {
				t.Error(err)
				return
			}
			time.Sleep(400 * time.Millisecond)
		}
	})
}

// row returns an expression for the row of the tree at a path.
func row(path string) string {
	return fmt.Sprintf("document.getElementById(%q).firstChild", "at:"+path)
}

// TestIncident finds out who scaled a service to nothing, by keyboard alone.
func TestIncident(t *testing.T) {
	b, folder := openTab(t), filepath.Join(t.TempDir(), "data")
	address, stop := startInspector(t, folder)
	b.visit(address)
	b.see("main", "This store holds no states")
	b.look("empty")

	openCluster(t, folder, "eu/staging")
	c := openCluster(t, folder, "eu/production")
	as := func(actor string) context.Context { return runtime.WithActor(t.Context(), actor) }
	must(t, c.Scale(as("autoscaler"), "billing", 4))
	must(t, c.Compact(t.Context()))
	keepWriting(t, c)
	b.see("table", "eu/production")
	b.see("table", "eu/staging")
	b.look("states")
	b.press("/PROD")
	b.see(".facts", "1 match among 2 states")
	b.await(`document.activeElement.value === "PROD"`)
	b.press(kb.ArrowDown + kb.Enter)

	// The tree opens on demand, and keeps the focus while the state changes.
	b.see("h1", "eu/production")
	b.press("jjjjjjjj")
	b.focusOn(`"billing"`)
	b.press(kb.ArrowRight)
	const replicas = `Services["billing"].Replicas`
	b.await(`%s.innerText.includes("4")`, row(replicas))
	b.await(`(window.marks = [], Element.prototype.animate = new Proxy(Element.prototype.animate, {
		apply: (animate, item, args) => (marks.push(item), animate.apply(item, args)) }))`)
	must(t, c.Deploy(as("pipeline"), "api", "api:4.2.0"))
	must(t, c.Scale(as("cleanup-job"), "billing", 0))
	b.await(`%s.innerText.includes("0") && marks.includes(%[1]s)`, row(replicas))
	b.await("!marks.includes(%s)", row(`Services["billing"].Image`))
	b.focusOn(`"billing"`)
	b.look("value")
	must(t, c.Deploy(as("pipeline"), "search", "search:1.0.0"))
	b.await("marks.includes(%s)", row(`Services["search"]`))

	// The URL holds what is open.
	b.do(chromedp.Reload())
	b.await("%s", row(replicas))
	b.press("jjjjjjjjjjj")
	b.focusOn("Replicas")
	b.press("b")
	b.see(".entry", "cleanup-job")
	b.see(".entry", "4 → 0")
	b.see(".entry + .entry", "autoscaler")
	must(t, c.Scale(as("on-call"), "billing", 5))
	b.see(".entry", "on-call")
	b.look("blame")

	b.press("jjj" + kb.Enter)
	b.see("#past", "revision 1.")
	b.see("pre", "4")
	b.look("past")
	b.do(chromedp.Click(chromedp.CSS("#past a")))
	b.see("li.change", replicas+" 4 → 5")

	must(t, c.Retire(as("pipeline"), "reports"))
	b.visit(address + "diff?name=eu/production")
	b.see("ol", `Services["reports"] removed`)
	b.look("diff")
	b.press("2")
	b.see("#entries", "Heartbeat")
	b.look("history")
	b.press("4")
	b.see("pre", "Replicas")
	b.look("schemas")
	b.press("5")
	b.see("#verdict", "Nothing is known to be wrong")
	b.look("health")
	b.press("j" + kb.Enter)
	b.see("#verdict", "The log is sound")

	b.visit(address + "value?name=eu/production&path=Servics")
	b.see("#failure", "it has: Leader, Nodes, Services")
	b.look("failed")

	b.press("s")
	b.see("h1", "States")
	stop()
	b.see("main", "this page is out of date")
	b.look("stopped")
}

// TestStoredText has markup arrive both with a page and while it is open.
func TestStoredText(t *testing.T) {
	const markup = `"><img src=x onerror=alert(1)><script>alert(2)</script>&a=#%`
	b, folder := openTab(t), filepath.Join(t.TempDir(), "data")
	c := openCluster(t, folder, "../"+markup+"\n\xff")
	address, _ := startInspector(t, folder)
	b.visit(address)
	b.press("j" + kb.Enter)
	b.see("h1", markup[1:])
	must(t, c.Deploy(runtime.WithActor(t.Context(), markup), markup, markup))
	b.see("#tree", markup[1:])
	b.see("aside", markup[1:])
	b.await(`!document.querySelector("main img, main script")`)
	b.look("markup")

	// The name and the key survive a link, and then a form.
	b.press("jjjjjjj" + kb.Enter)
	b.see(".crumbs", markup[1:])
	b.do(chromedp.SendKeys(chromedp.CSS("[name=at]"), "1"+kb.Enter))
	b.see("#past", "revision 1.")
	b.see("#tree", markup[1:])
}
