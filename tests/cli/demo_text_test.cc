#include "cli/demo/demo_text.h"

#include "tests/support.h"

namespace drover {
namespace {

TEST(DemoTextTest, KeepsProseOnceWithoutMarkupOrCode) {
  const Path page = WriteScratchFile("page.pod", R"(=head1 ONE

The B<I<herd>> walks to C<< the river >> each morning,
as L<the guide|guide/Walks> says.X<herd>

    my $code = "is indented and is never taken for prose at all";

=head2 TWO

The herd walks to the river each morning as the guide says!

It comes back when the light is E<lt> what it was at noon.
)");
  EXPECT_EQ(OrDie(ExtractManualProse(page.parent_path())),
            "\nThe herd walks to the river each morning, as the guide says.\n"
            "\nIt comes back when the light is < what it was at noon.\n");
}

}  // namespace
}  // namespace drover
