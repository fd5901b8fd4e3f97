package node

import (
	"context"

	"github.com/oribi-db/oribi/cluster"
	"github.com/oribi-db/oribi/dml/sink"
	"github.com/oribi-db/oribi/fragments"
	"github.com/oribi-db/oribi/fragments/exchange"
	"github.com/oribi-db/oribi/internal/batch"
)

// The percentages of --mem-limit for exchanges and table sinks, and for the
// kernel. The rest is for the garbage that Go's heap holds between collections.
const bufferShare, kernelShare = 40, 45

// withDuties adds what the cluster must know to give the node work.
func (a *assembly) withDuties(self cluster.Member) cluster.Member {
	self.Group, self.GroupSize = a.settings.ExecutorGroup.Name, a.settings.ExecutorGroup.MinSize
	self.CoordinatorOnly, self.ExecutorOnly = a.settings.CoordinatorOnly, a.settings.ExecutorOnly
	return self
}

func (a *assembly) startExecutor(context.Context) (err error) {
	settings := a.settings
	budget := batch.NewBudget(int64(settings.MemLimit)/100*bufferShare, int64(settings.ScratchLimit), a.scratchDir)
	exchanges := exchange.NewService(exchange.Config{Node: a.self.Name, Budget: budget, Dial: a.system.Link().Bulk})
	exchanges.Register(a.server)
	files := a.services.Warehouse.Files()
	a.services.Sinks = sink.Config{Storage: files, Budget: budget, Threads: settings.Threads}
	executor := fragments.Config{
		Storage: files, Exchange: exchanges, Budget: budget, Threads: settings.Threads,
		MemLimit: int64(settings.MemLimit) / 100 * kernelShare, ScratchDir: a.scratchDir, ScratchLimit: int64(settings.ScratchLimit), Logger: a.logger,
	}
	if err := a.openCaches(&executor); err != nil {
		return err
	}
	if a.services.Executor, err = fragments.NewExecutor(executor); err != nil {
		return err
	}
	a.onClose(a.services.Executor.Close)
	return nil
}
