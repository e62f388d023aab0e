# Applies Landlock, and becomes a command. Node cannot make a system call, and nearly every Linux has Perl.
# The arguments are the number of prctl, pairs of an access and a path, "--", and the command.
my ($CREATE_RULESET, $ADD_RULE, $RESTRICT_SELF, $prctl) = (444, 445, 446, 0 + shift);
my ($SET_NO_NEW_PRIVS, $O_PATH) = (38, 010000000);

my $version = syscall($CREATE_RULESET, 0, 0, 1);
# Version 1 lets no file move to another folder.
die "this kernel has no Landlock, or one from before Linux 5.19\n" if $version < 2;

# The bits are those of linux/landlock.h. Version 3 added truncating, and version 9 connecting to a socket.
my $all = 0x3fff | ($version >= 3 && 0x4000) | ($version >= 9 && 0x10000);
my %rights = (list => 0x8, read => 0x1000d, write => $all);
my $of_files = 0x14007;

my $ruleset = syscall($CREATE_RULESET, my $handled = pack('Q', $all), 8, 0);
while ((my $access = shift) ne '--') {
  sysopen(my $file, shift, $O_PATH) or next;
  my $rule = pack('Ql', $rights{$access} & $all & (-d $file ? $all : $of_files), fileno $file);
  syscall($ADD_RULE, $ruleset, 1, $rule, 0);
}
syscall($prctl, $SET_NO_NEW_PRIVS, 1, 0, 0, 0);
syscall($RESTRICT_SELF, $ruleset, 0) == 0 or die "Landlock could not be applied: $!\n";
exec { $ARGV[0] } @ARGV or die "$!\n";
