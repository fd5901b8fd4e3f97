package node

import (
	"context"
	"fmt"
	"time"

	"github.com/oribi-db/oribi/actors"
	"github.com/oribi-db/oribi/dml"
	"github.com/oribi-db/oribi/internal/storage"
	"github.com/oribi-db/oribi/internal/storage/local"
)

// stored is what the step openWarehouse leaves for the others.
type stored struct{}

func (a *assembly) openWarehouse(ctx context.Context) error {
	location, err := storage.Resolve(a.settings.Warehouse)
	if err != nil {
		return fmt.Errorf("--warehouse: %w", err)
	}
	a.services.Warehouse, err = dml.Open(ctx, dml.Config{
		Storage: storage.Mux{"": local.New()}, Location: location, Node: actors.WriterName(a.self.Name, a.self.BootID),
		Grace: a.settings.GCGrace, Now: time.Now, Logger: a.logger,
	})
	return err
}
