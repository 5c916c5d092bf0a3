"""Invented reports. Each is used once, so that no warm run finds its suspects already parsed."""

DJANGO = [
    """Admin date hierarchy ignores the time zone
With USE_TZ on, the links of `date_hierarchy` in the changelist filter by UTC days, so an order
placed at 23:30 local time is listed under the next day.""",
    """bulk_update() loses F expressions on a related field
Calling `Order.objects.bulk_update(orders, ["customer"])` after assigning an expression writes its
string form to the column. No error is raised on SQLite.""",
    """Squashed migration is applied twice
After squashmigrations, running migrate on a database that has only some of the replaced migrations
raises `InconsistentMigrationHistory`. The loader seems to drop the replaced nodes too early.""",
    """Password reset token stays valid after the e-mail address changes
Request a reset, change the user's address, and open the first link: the form still accepts a new
password. PasswordResetTokenGenerator should take the address into its hash.""",
    """floatformat rounds negative zero wrongly
The template filter prints -0.00 for a small negative Decimal, as in {{ value|floatformat:2 }}.""",
    """Formset accepts more forms than max_num
With validate_max=True and a tampered management form, is_valid() is True although the POST data
has twice as many forms as allowed. Deleted forms seem to be counted twice.""",
    """File cache culls entries that were just written
With the file-based backend and MAX_ENTRIES reached, set() followed by get() returns None at times.""",
    """collectstatic breaks URLs that have a fragment
ManifestStaticFilesStorage rewrites url("font.eot?#iefix") in CSS and drops the fragment.""",
]

LINUX = [
    """ext4: warning when truncating a file with inline data
Truncating a small file while another process maps it warns in ext4_da_write_inline_data_begin,
and the journal is aborted.""",
    """TCP retransmits too early after a SACK reneging
The retransmission timer fires at once when the peer drops selectively acknowledged segments, and
the congestion window collapses. See tcp_check_sack_reneging().""",
    """xhci: device is lost after resume from suspend
A USB 3 disk is disconnected after each resume. dmesg has "Timeout while waiting for setup device
command", and the port stays in the polling state.""",
    """Page cache is not reclaimed under a memory cgroup limit
A container that reads large files is OOM-killed although most of its memory is inactive file
pages. shrink_lruvec seems to skip them.""",
    """nvme: I/O hangs after a controller reset
Resetting the controller during heavy writes leaves requests in the queue for ever.""",
    """Scheduler leaves a CPU idle while tasks wait
With CFS bandwidth control, a throttled group is not unthrottled when its quota is refilled.""",
]
