package browser

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/syncgen/syncgen/integration/internal/servers"
)

var screenshots = flag.String("screenshots", "", "save screenshots in this `folder`")

// patience bounds a wait that a sound product ends much sooner.
const patience = time.Minute

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startInspector runs 'syncctl ui' on a folder. It returns the address that is printed, and a
// function that interrupts it.
func startInspector(t *testing.T, folder string) (address string, stop func()) {
	t.Helper()
	cmd := exec.Command(servers.Tool(t, "syncctl"), "-store", filepath.Base(folder), "ui")
	cmd.Dir, cmd.Stderr = filepath.Dir(folder), t.Output()
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	stop = sync.OnceFunc(func() {
		must(t, cmd.Process.Signal(os.Interrupt))
		must(t, cmd.Wait())
	})
	t.Cleanup(stop)
	line, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	return strings.TrimSpace(line), stop
}

// A tab is a browser's. Its methods fail the test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// openTab starts a browser that can reach only loopback. An exception in a page or a breach
// of its content security policy fails the test.
func openTab(t *testing.T) tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(servers.Chromium(t)), chromedp.StartTimeout(patience), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium refuses to run as root with its sandbox.
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, closeTab := chromedp.NewContext(ctx)

	messages := chromedp.Console(ctx)
	var console sync.WaitGroup
	console.Go(func() {
		for m, err := range messages {
			if err == nil && (m.IsException() || m.Source == "security") {
				t.Errorf("in the console: %s", m)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		console.Wait()
	})
	b := tab{t, ctx}
	b.resize(wide)
	return b
}

func (b tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	must(b.t, chromedp.Do(ctx, actions...))
}

// The widths of the window.
const wide, narrow = 1100, 360

func (b tab) resize(width int64) { b.t.Helper(); b.do(chromedp.EmulateViewport(width, 760)) }

func (b tab) visit(url string) { b.t.Helper(); b.do(chromedp.Navigate(url)) }

// press types keys. Unlike chromedp.KeyEvent, it types no character for a key that the page has taken.
func (b tab) press(keys string) {
	b.t.Helper()
	for _, r := range keys {
		key := kb.Keys[r]
		_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{
			Type: input.DispatchKeyEventTypeKeyDown, Key: key.Key, Code: key.Code, Text: key.Text, WindowsVirtualKeyCode: key.Windows,
		})
		must(b.t, err)
	}
}

// await waits until the page has loaded and a JavaScript expression is true. It rides out navigations.
func (b tab) await(format string, args ...any) {
	b.t.Helper()
	expression := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && !!(`+expression+")"))
		if err == nil && holds {
			return
		}
		if time.Now().After(deadline) {
			text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("location.href + document.body.innerText"))
			b.t.Fatalf("never true: %s (%v), in %s", expression, err, text)
		}
	}
}

// see waits until the first element that a selector matches shows a text.
func (b tab) see(selector, text string) {
	b.t.Helper()
	b.await("document.querySelector(%q).innerText.includes(%q)", selector, text)
}

// focusOn waits until the element with the focus has a text.
func (b tab) focusOn(text string) {
	b.t.Helper()
	b.await("document.activeElement.innerText === %q", text)
}

func (b tab) scheme(name string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}},
	})
	must(b.t, err)
}

// look checks that the page fits a narrow window and heeds the colour scheme.
func (b tab) look(name string) {
	b.t.Helper()
	const background = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4))"
	b.scheme("dark")
	b.await("%s < 50", background)
	b.save(name + "-dark")
	b.scheme("light")
	b.await("%s > 200", background)
	b.save(name + "-light")
	b.resize(narrow)
	b.await("innerWidth === %d && document.documentElement.scrollWidth <= innerWidth", narrow)
	b.save(name + "-narrow")
	b.resize(wide)
}

func (b tab) save(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	must(b.t, err)
	must(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644))
}
