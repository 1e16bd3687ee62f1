//go:build linux

package nic

import (
	"slices"
	"strconv"

	"github.com/safchain/ethtool"
)

// numbers is one of the kernel's structures of settings, which is read and written whole.
type numbers struct {
	group string
	// values and limits are in the order of numberNames. Coalescing has no limits.
	values []*uint32
	limits []uint32
	write  func() error
}

func readNumbers(tool *ethtool.Ethtool, card, group string) (*numbers, error) {
	switch group {
	case rings:
		r, err := tool.GetRing(card)
		return &numbers{
			group, []*uint32{&r.RxPending, &r.RxMiniPending, &r.RxJumboPending, &r.TxPending},
			[]uint32{r.RxMaxPending, r.RxMiniMaxPending, r.RxJumboMaxPending, r.TxMaxPending},
			func() error { _, err := tool.SetRing(card, r); return err },
		}, err
	case channels:
		c, err := tool.GetChannels(card)
		return &numbers{
			group, []*uint32{&c.RxCount, &c.TxCount, &c.OtherCount, &c.CombinedCount},
			[]uint32{c.MaxRx, c.MaxTx, c.MaxOther, c.MaxCombined},
			func() error { _, err := tool.SetChannels(card, c); return err },
		}, err
	}
	c, err := tool.GetCoalesce(card)
	return &numbers{group, []*uint32{
		&c.RxCoalesceUsecs, &c.RxMaxCoalescedFrames, &c.RxCoalesceUsecsIrq, &c.RxMaxCoalescedFramesIrq,
		&c.TxCoalesceUsecs, &c.TxMaxCoalescedFrames, &c.TxCoalesceUsecsIrq, &c.TxMaxCoalescedFramesIrq,
		&c.StatsBlockCoalesceUsecs, &c.UseAdaptiveRxCoalesce, &c.UseAdaptiveTxCoalesce,
		&c.PktRateLow, &c.RxCoalesceUsecsLow, &c.RxMaxCoalescedFramesLow, &c.TxCoalesceUsecsLow, &c.TxMaxCoalescedFramesLow,
		&c.PktRateHigh, &c.RxCoalesceUsecsHigh, &c.RxMaxCoalescedFramesHigh, &c.TxCoalesceUsecsHigh, &c.TxMaxCoalescedFramesHigh,
		&c.RateSampleInterval,
	}, nil, func() error { _, err := tool.SetCoalesce(card, c); return err }}, err
}

func (n *numbers) index(name string) int { return slices.Index(numberNames(n.group), name) }

func (n *numbers) get(name string) string {
	value := *n.values[n.index(name)]
	if isSwitch(n.group, name) {
		return onOff(value != 0)
	}
	return strconv.FormatUint(uint64(value), 10)
}

func (n *numbers) set(name, value string) { *n.values[n.index(name)] = parseNumber(value) }

func parseNumber(value string) uint32 {
	if value == onOff(true) {
		return 1
	}
	number, _ := strconv.ParseUint(value, 10, 32) // What is left is "off".
	return uint32(number)
}
