# Prints the text that `drover demo` trains on: the English prose of the Perl manual pages (*.pod)
# under the folder that is the argument. Each paragraph is a line, and a blank line separates
# sections, which become documents. Pod::Text parses the markup.
package Prose;

use v5.36;
use parent 'Pod::Text';
use File::Find;

my %seen;
my $separator = '';

# Pod::Text calls this with the plain text of each paragraph. What it would print is discarded.
sub cmd_para ($self, $attributes, $text) {
    $text = join ' ', split ' ', $text;
    return '' if length($text) < 40 || $text =~ /[^ -~]/;
    return '' if ($text =~ tr/A-Za-z //) < 0.9 * length($text);    # Too many symbols for prose.

    # A repeated paragraph would put training text into the held-out split. Paragraphs that differ
    # only in case, numbers and punctuation count as repeats.
    return '' if $seen{ lc $text =~ tr/A-Za-z//cdr }++;
    say $separator, $text;
    return $separator = '';
}

sub cmd_item_bullet ($self, @paragraph) { return $self->cmd_para(@paragraph) }
sub cmd_item_number ($self, @paragraph) { return $self->cmd_para(@paragraph) }

# A heading starts a new document.
sub heading ($self, @) { $separator = "\n"; return '' }

# Pod::Text would put asterisks around italics.
sub cmd_i ($self, $attributes, $text) { return $text }

# perltoc, the table of contents, only quotes the other pages.
my @pages;
find(sub { push @pages, $File::Find::name if /\.pod$/ && $_ ne 'perltoc.pod' }, @ARGV);
die "there are no manual pages in @ARGV\n" unless @pages;
for my $page (sort @pages) {
    my $parser = Prose->new(quotes => 'none', nourls => 1, errors => 'none');
    $parser->output_string(\my $code_and_list_labels);
    $parser->parse_file($page);
}
