# Prints the records and keys of an index in its order, as XBase::Index reads them:  read_index.pl FILE TYPE [TAG]
use strict;
use warnings;
use XBase::Index;

my ($file, $type, $tag) = @ARGV;
my $index = XBase::Index->new($file, type => $type, $tag ? (tag => $tag) : ()) or die "cannot read $file\n";
$index->prepare_select;
while (my ($key, $record) = $index->fetch) {
    $key =~ s/ +$//;
    print "$record $key\n";
}
