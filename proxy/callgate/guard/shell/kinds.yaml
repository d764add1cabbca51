# The kinds of destructive command. A policy's `shell` can `allow` them by name, and add its own `kinds` in this form.
#
#   loses      ends the sentence that starts with the command. {path} is the file that it was found by.
#   safer      what to do in its place
#   otherwise  replaces the entry's `otherwise`
#   commands   lines such as `git push -f|--force !-n`: a program, its first operands in order, and flags, which may
#              stand anywhere. `a|b` is either, `*` is any text, `...` is any number of operands, and `!` marks what must
#              be absent. A line under `text` also needs that regular expression in an argument or in the input;
#              its case and its blanks are ignored.
#              With --help, --dry-run or --pretend, no line matches.
#   deletes    where a deleted tree lies: outside, project (all of it), repository (its .git), inside, or unknown
#   reads, writes, except    globs for absolute paths
#   runs       code that is not in the command: a download, or computed

# Files

no-wiping:
  loses: deletes {path} for good
  safer: name the folders inside the project that should go, or move them to the trash
  deletes: [outside, project, repository, unknown]
  except:
    - "*/__pycache__"
    - "*/.pytest_cache"
    - "*/.mypy_cache"
    - "*/.ruff_cache"
    - "*/.git/*.lock"
    - "*/.git/hooks/*"
    - "*/.cache/?*"
    - "*/site-packages/?*"
    - "*/.npm/_*"
    - "*/Library/Developer/Xcode/DerivedData*"
    - /var/lib/apt/lists*
    - /var/cache/*

no-shredding:
  loses: destroys files beyond recovery
  commands:
    - shred|srm|wipe *
    - mv ... /dev/null
    - crontab -r
    - userdel|deluser -r|--remove|--remove-home

no-system-changes:
  loses: replaces or locks up files that the system or the user's account depends on
  writes: [/etc/passwd, /etc/shadow, /boot/*, "*/.ssh/id_*"]
  commands:
    - chmod|chown|chgrp -R|--recursive ... /|/[*]|~|~/|/etc|/usr|/bin|/var|/home
    - mv /|/[*]|~|~/|~/[*]|/etc|/usr|/home *

# Git

no-hard-reset:
  loses: discards uncommitted changes
  safer: "`git stash` first, or `git reset --keep`"
  commands:
    - git reset --h|--ha|--har|--hard|--me*
    - git read-tree --reset -u

no-forced-clean:
  loses: deletes untracked files, of which git has no copy
  safer: "`git clean -n` lists them, and `git stash -u` puts them aside"
  commands:
    - git clean !-n|-i|-h|--interactive

no-discarded-changes:
  loses: overwrites uncommitted changes
  safer: "`git stash` first"
  commands:
    - git checkout -- !--ours|--theirs
    - git checkout -f|--f|--fo*|--pathspec-from-file
    - git checkout * * !-b|-B|--orphan|--ours|--theirs|-p|--patch|-t|--track
    # One operand is a branch, unless it looks like a path.
    - git checkout .*|/*|:/*|*[*]*|*/|Makefile|Dockerfile|*.md|*.rst|*.txt|*.lock !--ours|--theirs|-p|--patch
    - git checkout *.json|*.yml|*.yaml|*.toml|*.xml|*.cfg|*.ini|*.html|*.css|*.scss|*.sql|*.sh !--ours|--theirs|-p|--patch
    - git checkout *.py|*.[jt]s|*.[jt]sx|*.vue|*.go|*.rs|*.rb|*.java|*.kt|*.php|*.cs|*.[ch]|*.[ch]pp !--ours|--theirs|-p|--patch
    - git switch -f|--force|--di*
    - git restore !-S|--staged|-p|--patch|-h
    - git restore -W|--worktree !-p|--patch
    - git rm .|[*] -f|--force !--cached|-n
    - git checkout-index -f|--force !--prefix
    - git submodule deinit -f|--force
    - hg revert|purge
    - hg update|up -C|--clean
    - svn revert

no-dropped-stash:
  loses: deletes stashed changes
  safer: "`git stash pop` drops a stash only once it is applied"
  commands:
    - git stash drop|clear

no-forced-branch-delete:
  loses: deletes a branch or a worktree even if it holds work that is nowhere else
  safer: "`git branch -d` and `git worktree remove` refuse when it does"
  commands:
    - git branch -D
    - git branch -d|--d|--de* -f|--forc*
    - git worktree remove -f|--f*
    - git update-ref -d

no-force-push:
  loses: overwrites or deletes commits on the remote, which may be other people's
  safer: "`git push --force-with-lease`"
  commands:
    - git push -f|--force|--mirror|-d|--delete|--prune !-n
    - git push ... +?*|:?* !-n|--force-with-lease

no-erased-history:
  loses: rewrites the history, or erases the record from which lost commits are recovered
  safer: try it in a fresh clone
  commands:
    - git reflog expire|delete|drop !-n
    - git filter-branch|filter-repo !--analyze|--version
    - git-filter-repo|bfg !--analyze|--version

# Databases

no-dropped-data:
  loses: deletes a database, a table or all of its rows
  safer: take a dump first, or limit the statement with WHERE
  commands:
    - commands:
        - psql|pgcli|mysql|mariadb|mycli|sqlcmd|sqlplus|usql|cockroach|clickhouse|clickhouse-client|cqlsh|snowsql|bq
        - sqlite3|sqlite|litecli|duckdb !:memory:|/tmp/*
        - turso|wrangler|prisma|supabase|heroku|snow|manage.py ... db|d1|pg:psql|sql|dbshell
      text: >-
        (?:^|;|\*/)[ \t]*+(?:drop\s++(?:table|database|schema|keyspace|owned)\b|truncate\s++[\w"`\[]
        |delete\s++from\s++(?:"[^"]*+"|[^\s;])++\s*+(?:;|\Z|returning\b|where\s++(?:true|1|1\s*+=\s*+1)\s*+(?:;|\Z))
        |update\s++[^\s;]++\s++set\s(?:(?!\bwhere\b|\bupdate\b)[^;])*+(?:;|\Z)
        |alter\s++table\s++[^\s;]++\s++drop\s++column\b)
    - commands: [mongo|mongosh]
      text: \.(?:dropDatabase|drop)\s*+\(|\.(?:deleteMany|remove)\s*+\(\s*+(?:\{\s*+\}\s*+)?\)
    - commands: ["redis-cli|valkey-cli|keydb-cli !get|set|del|help"]
      text: ^[ \t]*+flush(?:all|db)\b
    - commands: [cypher-shell]
      text: \(\w\)\s++detach\s++delete\b
    - commands: [manage.py|django-admin shell]
      text: \.objects\.all\(\)\.delete\(
    - dropdb|pg_dropcluster|pg_resetwal
    - mysqladmin|mariadb-admin ... drop
    - pg_restore -c|--clean
    - mongorestore --drop
    - etcdctl del --prefix|--from-key
    - influx bucket delete
    - kafka-topics|kafka-topics.sh --delete
    - rabbitmqctl reset|force_reset|purge_queue|delete_queue|delete_vhost

no-database-reset:
  loses: empties the database, or lets a migration drop its data
  safer: take a dump first, and apply only the pending migrations
  commands:
    - prisma migrate reset
    - prisma db push --force-reset|--accept-data-loss
    - prisma migrate diff --shadow-database-url=?DATABASE_URL
    - drizzle-kit push* --force
    - commands: ["npm|pnpm|yarn|bun ... db:push"]
      text: \A--(?:force|force-reset|accept-data-loss)\Z
    - artisan migrate:fresh|migrate:refresh|migrate:reset|db:wipe !--env=testing
    - rails|rake ... db:drop*|db:reset*|db:purge*|db:schema:load|db:migrate:reset|db:truncate_all|db:seed:replant !RAILS_ENV=test
    - manage.py|django-admin|django flush|reset_db|reset_schema
    - manage.py|django-admin|django migrate * zero
    - alembic downgrade base
    - flask db downgrade base
    - mix ecto.drop|ecto.reset
    - sequelize|sequelize-cli db:drop|db:migrate:undo:all
    - typeorm|typeorm-ts-node-commonjs|mikro-orm schema:drop|schema:fresh|migration:fresh
    - knex migrate:rollback --all
    - console|symfony ... doctrine:database:drop|doctrine:schema:drop
    - dotnet ef database drop
    - dotnet ef database update 0
    - flyway ... clean
    - mvn|mvnw|gradle|gradlew ... flyway:clean|flywayClean|liquibase:dropAll
    - liquibase ... dropAll|drop-all
    - diesel|sqlx database|db reset|drop
    - dbmate|migrate drop
    - goose ... reset
    - atlas schema clean
    - supabase db reset
    - heroku pg:reset
    - wp db reset|drop|clean
    - npm|pnpm|yarn|bun|make|just ... db[:_-]reset|db[:_-]drop|db[:_-]wipe|reset[:_-]db|drop[:_-]db|migrate[:_-]reset|migrate[:_-]fresh|prisma:reset

# Infrastructure

no-cloud-destruction:
  loses: destroys cloud resources and the data in them
  safer: list or plan what would go first
  commands:
    - terraform|tofu|terragrunt destroy
    - terragrunt run-all|run destroy
    - terraform|tofu|terragrunt ... apply -destroy|--destroy
    - terraform|tofu state rm
    - terraform|tofu workspace delete
    - pulumi|cdk|cdktf|vagrant destroy
    - pulumi down
    - pulumi stack rm
    - serverless|sls|sst remove
    - sam|amplify|eksctl delete
    - aws s3 rb
    - aws s3 rm --recursive
    - aws s3 sync --delete
    - aws * delete-*|terminate-*|batch-delete-*|purge-*|schedule-key-deletion !delete-message*|delete-tags
    - gcloud|az|doctl|hcloud|linode-cli|oci|scw|openstack|pscale|neon|neonctl ... delete|delete-batch|destroy|purge !config
    - gcloud storage rm -r|-R|--recursive
    - gsutil rm -r|-R
    - gsutil rb
    - gsutil rsync -d
    - bq rm
    - azd down
    - rclone purge|delete|sync !-n
    - s3cmd|mc rb
    - s3cmd|mc rm|del -r|--recursive
    - heroku apps:destroy|destroy|addons:destroy
    - fly|flyctl|turso ... destroy
    - railway|wrangler|supabase ... delete !secret|secrets
    - vercel remove|rm
    - vercel project remove|rm
    - netlify sites:delete
    - firebase firestore:delete|database:remove
    - gh|glab repo|release delete
    - npm unpublish
    - commands: [curl|http|xh]
      text: \bmutation\b[^{]{0,200}\{\s*+(?:volume|project|environment|service|database)Delete\b
    - curl -X=DELETE|-X=delete|--request=DELETE !*localhost*|*127.0.0.1*|*0.0.0.0*

no-cluster-deletion:
  loses: deletes a cluster's workloads or the volumes that hold their data
  safer: see what would go with `--dry-run`
  commands:
    - kubectl|oc delete --all|-A|--all-namespaces|-f|--filename|-k|--kustomize
    - commands: [kubectl|oc delete]
      text: >-
        (?:\A|,)(?:all|ns|namespaces?|projects?|pvc?s?|persistentvolume(?:claim)?s?|sts|statefulsets?|deploy|deployments?|crds?|customresourcedefinitions?|nodes?|secrets?)(?:[,/.]|\Z)
    - helm uninstall|delete|del|un
    - kubeadm reset
    - kind|minikube|kops delete
    - k3d cluster delete

no-volume-deletion:
  loses: deletes containers' volumes and the data in them
  safer: stop or remove the containers and keep the volumes
  commands:
    - docker|podman|nerdctl volume rm|remove|prune
    - docker|podman|nerdctl system prune --volumes|-a|--all
    - podman system reset
    - docker|podman|nerdctl compose down|rm -v|--volumes
    - docker-compose|podman-compose down|rm -v|--volumes
    - supabase stop --no-backup

no-disk-writes:
  loses: overwrites a disk or a volume, with everything on it
  writes: [/dev/sd*, /dev/hd*, /dev/vd*, /dev/xvd*, /dev/nvme*, /dev/mmcblk*, /dev/disk*, /dev/rdisk*, /dev/md*, /dev/dm-*, /dev/mapper/*]
  commands:
    - mkfs|mke2fs|mkswap|mkdosfs|mkntfs|newfs|blkdiscard ... /dev/* !/dev/loop*
    - wipefs -a|--all !-n|--no-act
    - fdisk|sfdisk|gdisk|sgdisk ... /dev/* !-l|--list|-p|--print|-d|--dump !/dev/loop*
    - parted /dev/* ... mklabel|mkpart|rm !/dev/loop*
    - cryptsetup luksFormat|luksErase|erase
    - lvremove|vgremove|pvremove
    - zfs|zpool destroy !-n
    - diskutil erase*|zeroDisk|secureErase|partitionDisk|reformat
    - format ?:*
    - format-volume|clear-disk|remove-partition

# Code and credentials

no-piped-installers:
  loses: runs a download that nobody has read
  safer: save it to a file, read it, and run it in a later call
  runs: download

no-computed-commands:
  loses: runs commands that are only known when it runs
  safer: write the commands out
  runs: computed

no-secrets:
  loses: exposes the credentials in {path}
  safer: read an example file, or test for one name with `grep -q`
  reads:
    - "*/.env"
    - "*/.env.*"
    - "*/.env[*]"
    - "*/.ssh"
    - "*/.ssh/*"
    - "*/id_rsa"
    - "*/id_ecdsa"
    - "*/id_ed25519"
    - "*/.aws"
    - "*/.aws/*"
    - "*/.azure/*token*"
    - "*/.config/gcloud/*credentials*"
    - "*/.config/gh/hosts.yml"
    - "*/.docker/config.json"
    - "*/.kube/config"
    - "*/.gnupg"
    - "*/.gnupg/private-keys*"
    - "*/.cargo/credentials*"
    - "*/.codex/auth.json"
    - "*/.credentials.json"
    - "*/.git-credentials"
    - "*/.netrc"
    - "*/.pgpass"
    - "*/.pypirc"
    - "*/.vault-token"
    - /etc/shadow
    - /proc/*/environ
  except:
    - "*.example"
    - "*.sample"
    - "*.template"
    - "*.dist"
    - "*.defaults"
    - "*/.env.test"
    - "*.pub"
    - "*/.ssh/known_hosts*"
    - "*/.ssh/authorized_keys"
    - "*/.ssh/config"
    - "*/.aws/config"

no-self-approval:
  loses: answers questions that are meant for an operator
  otherwise: block
  commands:
    - callgate|callgate.cli approvals
